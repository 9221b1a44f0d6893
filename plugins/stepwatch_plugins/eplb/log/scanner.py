"""Finding SGLang's and vLLM's EPLB messages anywhere in a log's lines."""

import re
from typing import Literal

from stepwatch.sdk import InputFile
from stepwatch_plugins.eplb.log.events import EngineLog

_MARKER = re.compile(
    r"Expert Balancedness\]|EPLB step:|EPLBManager\] |EPLB\] Skip rearrange|EPLB rearranged "
    r"|Rearranging experts|Rearranged experts|LLM engine \(v"
)
_SECONDS = r"(\d{1,9}(?:\.\d{1,20})?)"
_SGLANG_SAMPLE = re.compile(
    r"[^\n\[]{0,80}?current_pass_balancedness=(\d\.\d{1,20})\s[^\n\[]{0,400}?"
    r"gpu_physical_count_sum=(\d{1,20})"
)
_SGLANG_END = re.compile(rf"rebalance end(?: time={_SECONDS}s)?")
_SGLANG_OTHER_RANK = re.compile(r"(?<=[\[ _])[DTEPC]P0*[1-9]\d*[ \]][^\[]*\[$")
# Four decimals are printed, so fewer at the end of a line mean that it was cut.
_VLLM_SAMPLE = re.compile(
    r"(?: \d{1,20})?(?: for model ((?:(?!EPLB step:)[^\n]){1,400}?))?:? avg_tokens=[\d.]{1,30}, "
    r"max_tokens=([\d.]{1,30}), balancedness=(\d\.(?:\d{4,20}|\d{1,3}(?=,)))"
)
_VLLM_PROFILE = re.compile(r"[^\n.]{0,40}\(profile\)")
_VLLM_TIME = re.compile(rf"[^\n]{{0,400}}? in {_SECONDS} s")
_VLLM_VERSION = re.compile(r"([\w.+-]{1,80})\)")
_PREFIX_CHARS = 300


class Scanner:
    """Reads files in turn. `cut_lines` counts the balancedness lines that were not whole."""

    def __init__(self) -> None:
        self.sglang = EngineLog()
        self.vllm = EngineLog()
        self.vllm_versions: list[str] = []
        self.cut_lines = 0
        self._rearranging: Literal["no", "started", "ended"] = "no"

    def read(self, file: InputFile) -> None:
        for block in file.blocks():
            for match in _MARKER.finditer(block):
                before = block[max(0, match.start() - _PREFIX_CHARS) : match.start()]
                self._message(match[0], before.rpartition("\n")[2], block, match.end())

    def _message(self, marker: str, prefix: str, text: str, at: int) -> None:
        if marker == "Expert Balancedness]":
            match = _SGLANG_SAMPLE.match(text, at)
            self._sample(self.sglang, match and ("", match[2], match[1]), prefix)
        elif marker == "EPLB step:":
            match = _VLLM_SAMPLE.match(text, at)
            self._sample(self.vllm, match and (match[1] or "", match[2], match[3]), prefix)
        elif marker == "EPLBManager] ":
            self._sglang_manager(prefix, text, at)
        elif marker == "LLM engine (v":
            if (match := _VLLM_VERSION.match(text, at)) and match[1] not in self.vllm_versions:
                self.vllm_versions.append(match[1])
        else:
            self._vllm_rearrangement(marker, prefix, text, at)

    def _sample(self, log: EngineLog, fields: tuple[str, str, str] | None, prefix: str) -> None:
        if fields is None or float(fields[2]) > 1:
            self.cut_lines += 1
        else:
            model, tokens, value = fields
            log.add_line(model, float(value), bool(tokens.strip("0.")), prefix)

    def _sglang_manager(self, prefix: str, text: str, at: int) -> None:
        # Every rank prints these lines, and only the first is counted.
        if _SGLANG_OTHER_RANK.search(prefix):
            return
        if match := _SGLANG_END.match(text, at):
            self.sglang.add_rebalance(prefix, float(match[1]) if match[1] else None)
        elif text.startswith("Skipped ep rebalancing", at):
            self.sglang.skipped += 1

    def _vllm_rearrangement(self, marker: str, prefix: str, text: str, at: int) -> None:
        is_profile = _VLLM_PROFILE.match(text, at)
        if marker == "Rearranging experts":
            self._rearranging = "no" if is_profile else "started"
        elif marker == "EPLB] Skip rearrange":
            self.vllm.skipped += 1
            if self._rearranging == "ended":
                self.vllm.rebalances.pop()
            self._rearranging = "no"
        elif self._rearranging != "no" and not is_profile:
            if self._rearranging == "started":
                self.vllm.add_rebalance(prefix, None)
                self._rearranging = "ended"
            if match := _VLLM_TIME.match(text, at):
                last = self.vllm.rebalances[-1]
                last.time_s = (last.time_s or 0) + float(match[1])
