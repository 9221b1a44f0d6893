"""stepwatch: trends and regression alerts from the files that ML jobs already write."""
