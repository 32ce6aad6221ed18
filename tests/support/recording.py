"""A HiveServer2 that runs nothing and keeps what it is sent, in place of Apache Hive."""

import base64
import socketserver
import ssl
import struct
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import trustme
from TCLIService import TCLIService
from TCLIService import ttypes as t
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport

OK = t.TStatus(t.TStatusCode.SUCCESS_STATUS)
QUERY_ID = "hive_20270104000000_5f0c7a52-1111-4222-8333-444455556666"


def certificate(folder, name="127.0.0.1"):
    """A server's TLS context, and the file of the authority that signed it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context, folder / "ca.pem"


class LoopbackServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class RecordingHive(LoopbackServer):
    """`transport` is sasl, nosasl or http."""

    def __init__(self, transport="sasl", *, password=None, tls=None):
        self.transport = transport
        self.password = password
        self.logins = []
        self.sessions = []  # The configuration of each.
        self.open_sessions = 0
        self.statements = []
        self.status = t.TGetOperationStatusResp(OK, t.TOperationState.FINISHED_STATE)
        self.session_error = None
        self.statement_error = None  # The answer to ExecuteStatement.
        self.rows_error = None
        self.product = "Hive"
        self.forbids_set = False
        self.failing_posts = []  # Over HTTP, a request with these bytes gets a 503, once.
        self._log = []
        self.processor = TCLIService.Processor(self)
        super().__init__(_Http if transport == "http" else _Binary, tls)

    def admits(self, user, password):
        self.logins.append(user)
        return self.password in (None, password)

    def OpenSession(self, request):
        version = request.client_protocol
        if self.session_error:
            return t.TOpenSessionResp(_refusal(self.session_error), version)
        self.sessions.append(request.configuration)
        self.open_sessions += 1
        return t.TOpenSessionResp(OK, version, t.TSessionHandle(_identifier()))

    def CloseSession(self, request):
        self.open_sessions -= 1
        return t.TCloseSessionResp(OK)

    def GetInfo(self, request):
        return t.TGetInfoResp(OK, t.TGetInfoValue(stringValue=self.product))

    def ExecuteStatement(self, request):
        self.statements.append(request.statement.encode())
        if self.statement_error:
            return t.TExecuteStatementResp(_refusal(self.statement_error))
        if self.forbids_set and request.statement.startswith("SET") and "=" in request.statement:
            return t.TExecuteStatementResp(_refusal("Cannot modify it at runtime."))
        self._log = [f"INFO  : Compiling command(queryId={QUERY_ID}): {request.statement}"]
        kind = t.TOperationType.EXECUTE_STATEMENT
        return t.TExecuteStatementResp(OK, t.TOperationHandle(_identifier(), kind, False))

    def GetOperationStatus(self, request):
        return self.status

    def GetResultSetMetadata(self, request):
        return t.TGetResultSetMetadataResp(_refusal(self.rows_error))

    def FetchResults(self, request):
        lines, self._log = self._log, []
        column = t.TColumn(stringVal=t.TStringColumn(lines, b""))
        return t.TFetchResultsResp(OK, False, t.TRowSet(0, [], [column]))

    def CloseOperation(self, request):
        return t.TCloseOperationResp(OK)


def _refusal(message):
    return t.TStatus(t.TStatusCode.ERROR_STATUS, errorMessage=message)


def _identifier():
    return t.THandleIdentifier(uuid.uuid4().bytes, uuid.uuid4().bytes)


class _Binary(socketserver.BaseRequestHandler):
    def handle(self):
        wire = TSocket.TSocket()
        wire.setHandle(self.request)
        with suppress(TTransport.TTransportException):
            if self.server.transport == "nosasl":
                protocol = TBinaryProtocol(TTransport.TBufferedTransport(wire))
            elif self._logs_in(wire):
                protocol = TBinaryProtocol(TTransport.TFramedTransport(wire))
            else:
                return
            while True:
                self.server.processor.process(protocol, protocol)

    def _logs_in(self, wire):
        _, login = [wire.readAll(struct.unpack(">xI", wire.readAll(5))[0]) for _ in range(2)]
        admitted = self.server.admits(*login.decode().split("\0")[1:])
        status, text = (5, b"") if admitted else (3, b"Error validating the login")
        wire.write(struct.pack(">BI", status, len(text)) + text)
        return admitted


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def login(self):
        return base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":", 1)

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Http(QuietHandler):
    def do_POST(self):
        body, failing = self.body(), self.server.failing_posts
        if self.path != "/gateway/hive":
            self.answer(404)
        elif not self.server.admits(*self.login()):
            self.answer(401)
        elif failing and failing[0] in body:
            failing.pop(0)
            self.answer(503)
        else:
            request, reply = TTransport.TMemoryBuffer(body), TTransport.TMemoryBuffer()
            self.server.processor.process(TBinaryProtocol(request), TBinaryProtocol(reply))
            self.answer(200, reply.getvalue())
