"""The protocol's requests and notifications."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from urllib.parse import quote, unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from dryfit import __version__
from dryfit.analysis.settings import QUICK_FIXES, THOROUGH_FIXES
from dryfit.lsp.messages import Translator
from dryfit.lsp.workspace import Workspace

_WATCHED = "**/*.{py,toml,txt,json,yaml,yml}"


class _Document(TextDocument):
    """pygls also ends lines at form feeds and Unicode's separators, which misplaces later edits."""

    @property
    def lines(self) -> Sequence[str]:
        return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", self.source)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("dryfit", __version__)
        self.files = Workspace(self._analysed, self._complain)
        self.uris: dict[str, str] = {}
        self.was_shut_down = False
        self._published: set[str] = set()
        self._complaints: set[str] = set()
        self._edited = ""

    def path_of(self, uri: str) -> str:
        """A buffer that has no file is given a name in the project's root, to import from there."""
        unsaved = os.path.join(self.workspace.root_path or "", quote(uri, safe="") + ".py")
        return os.path.abspath(to_fs_path(uri) or unsaved)

    def can(self, *names: str) -> bool:
        """Whether the client has the capability at this path."""
        found: object = self.client_capabilities
        for name in names:
            found = getattr(found, name, None)
        return bool(found)

    def translator(self) -> Translator:
        lines: dict[str, Sequence[str]] = {}
        for path in sorted(self.files.analyses, key=self.files.is_current):
            lines |= self.files.analyses[path].lines
        related = self.can("text_document", "publish_diagnostics", "related_information")
        return Translator(self.workspace.position_codec, lines, self.uris, related)

    def edited(self, uri: str) -> None:
        self._edited = path = self.path_of(uri)
        self.uris[path] = uri
        self.files.edit(path, self.workspace.get_text_document(uri).source)

    def publish(self, paths: Sequence[str]) -> None:
        """Send the diagnostics of these files, and of all that have or had any."""
        translator = self.translator()
        found: dict[str, list[types.Diagnostic]] = {p: [] for p in (*paths, *self._published)}
        for finding in self.files.findings():
            for path, diagnostic in translator.diagnostics(finding):
                found.setdefault(path, []).append(diagnostic)
        for path, diagnostics in found.items():
            uri, version = translator.uri(path), None
            if path in self.files.texts:
                if not self.files.is_current(path):
                    continue
                version = self.workspace.get_text_document(uri).version
            (self._published.add if diagnostics else self._published.discard)(path)
            message = types.PublishDiagnosticsParams(uri, diagnostics, version)
            self.text_document_publish_diagnostics(message)

    def _analysed(self, path: str) -> None:
        analysis = self.files.analyses[path]
        self.publish([path])
        report = analysis.checked.report
        if report.status in ("partial", "internal-error"):
            text = f"{path}: {report.status}: {report.reason}"
            self.window_log_message(types.LogMessageParams(types.MessageType.Warning, text))
        # A client asks again by itself only for the file that is being edited.
        others = (analysis.lines.keys() & self.uris.keys()) - {self._edited}
        if others and self.can("workspace", "inlay_hint", "refresh_support"):
            self.workspace_inlay_hint_refresh(None)

    def _complain(self, text: str) -> None:
        if text and text not in self._complaints:
            self._complaints.add(text)
            message = types.ShowMessageParams(types.MessageType.Error, f"dryfit: {text}")
            self.window_show_message(message)


def _initialized(server: Server, params: types.InitializedParams) -> None:
    if server.can("workspace", "did_change_watched_files", "dynamic_registration"):
        options = types.DidChangeWatchedFilesRegistrationOptions(
            [types.FileSystemWatcher(_WATCHED)]
        )
        watch = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([watch]))


def _opened(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    item, workspace = params.text_document, server.workspace
    workspace.text_documents[unquote(item.uri)] = _Document(
        item.uri, item.text, item.version, position_codec=workspace.position_codec
    )
    server.edited(item.uri)


def _changed(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    server.edited(params.text_document.uri)
    # pygls 3.0 keeps a finished future for every notification that it has handled.
    futures = getattr(server.protocol, "_request_futures", {})
    for key in [key for key, future in futures.items() if future.done()]:
        del futures[key]


def _closed(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    path = server.path_of(params.text_document.uri)
    server.files.edit(path, None)
    server.publish([path])
    server.uris.pop(path, None)


def _changed_on_disk(server: Server, params: object) -> None:
    server.files.outdate(list(server.files.texts))


def _shut_down(server: Server, params: None) -> None:
    server.was_shut_down = True
    server.files.stop()


async def _hover(server: Server, params: types.HoverParams) -> types.Hover | None:
    if not await server.files.current(path := server.path_of(params.text_document.uri)):
        return None
    return server.translator().hover(server.files.annotations(path), params.position)


async def _hints(server: Server, params: types.InlayHintParams) -> list[types.InlayHint]:
    if not await server.files.current(path := server.path_of(params.text_document.uri)):
        return []
    return list(server.translator().hints(server.files.annotations(path), params.range))


async def _actions(server: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    path, span, context = server.path_of(params.text_document.uri), params.range, params.context
    wanted = not context.only or types.CodeActionKind.QuickFix in context.only
    if not wanted or not await server.files.current(path):
        return []
    # Editors ask by themselves whenever the cursor moves.
    unasked = context.trigger_kind == types.CodeActionTriggerKind.Automatic
    translator, actions = server.translator(), list[types.CodeAction]()
    for finding in server.files.findings():
        for place, shown in translator.diagnostics(finding):
            lines = range(shown.range.start.line, shown.range.end.line + 1)
            if place == path and span.start.line <= lines[-1] and lines[0] <= span.end.line:
                steps = QUICK_FIXES if unasked else THOROUGH_FIXES
                if (fixed := await server.files.with_fixes(finding, steps)) is None:
                    return []
                actions += translator.actions(fixed, shown)
    return actions


def serve() -> bool:
    """Talk on standard input and output until the client leaves. Whether it left in good order."""
    server = Server()
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_changed_on_disk)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_changed_on_disk)
    server.feature(types.SHUTDOWN)(_shut_down)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_INLAY_HINT)(_hints)
    kinds = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_actions)

    def talk() -> None:
        try:
            server.start_io()
        finally:
            server.files.stop()
            server.files.worker.stop()

    threading.Thread(target=talk, daemon=True).start()
    server.files.worker.run()
    return server.was_shut_down
