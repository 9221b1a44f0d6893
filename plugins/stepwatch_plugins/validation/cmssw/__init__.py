"""`cmssw-inspection`: the tables and assertions of CMSSW's `torchtest::InspectionSink`."""

from stepwatch.sdk import Plugin
from stepwatch_plugins.validation.cmssw.explain import explain
from stepwatch_plugins.validation.cmssw.log import recognise
from stepwatch_plugins.validation.cmssw.metrics import CHECKS, METRICS
from stepwatch_plugins.validation.cmssw.parse import parse
from stepwatch_plugins.validation.cmssw.view import view

plugin = Plugin(
    format="cmssw-inspection",
    description="Tables and assertions that CMSSW's PyTorch InspectionSink prints.",
    recognise=recognise,
    parse=parse,
    view=view,
    explain=explain,
    metrics=METRICS,
    checks=CHECKS,
)
