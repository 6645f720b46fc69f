import socket

from seasoned.base.listening import listen


def test_a_short_answer_is_not_held_back_behind_its_headers():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
