import socket
import threading


def wait_for(live_server):
    """Returns once the server has finished every request sent so far. Its clients must have closed."""
    # Connections are accepted in order, so when this one is closed, each earlier one has its thread.
    with socket.create_connection((live_server.thread.host, live_server.thread.port), timeout=60) as last:
        last.shutdown(socket.SHUT_WR)
        last.recv(1)
    for thread in threading.enumerate():
        if getattr(getattr(thread, "_target", None), "__self__", None) is live_server.thread.httpd:
            thread.join(60)
            assert not thread.is_alive(), "A request is still running a minute after its test ended."
