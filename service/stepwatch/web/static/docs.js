const holder = document.getElementById("api-docs");

// Without `validatorUrl: null`, Swagger UI shows a badge from its makers' server.
window.SwaggerUIBundle({
  domNode: holder,
  url: holder.dataset.url,
  validatorUrl: null,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
});
