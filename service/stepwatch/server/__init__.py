"""The process that serves: the API, the pages and the schedule, put together."""
