// What every page loads.
import "./charts.js";
import "./controls.js";
import "./forms.js";
import "./trees.js";
