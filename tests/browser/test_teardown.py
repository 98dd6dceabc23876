import socket
import time
from unittest import mock

from django.core.handlers.wsgi import WSGIHandler

from tests.support import live_requests


def test_request_whose_client_has_left_is_waited_for(live_server):
    finished = []
    respond = WSGIHandler.get_response

    def respond_slowly(handler, request):
        time.sleep(0.3)
        response = respond(handler, request)
        finished.append(request.path)
        return response

    with mock.patch.object(WSGIHandler, "get_response", respond_slowly):
        with socket.create_connection((live_server.thread.host, live_server.thread.port)) as client:
            client.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        live_requests.wait_for(live_server)
    assert finished == ["/health"]
