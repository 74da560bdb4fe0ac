import signal
import socket
import sys

import pytest

# It holds a connection to the test for as long as it lives.
AGENT = """
import socket, sys
input()
socket.create_connection(("127.0.0.1", int(sys.argv[1]))).recv(1)
"""


@pytest.mark.parametrize("numbers", [[signal.SIGINT, signal.SIGINT], [signal.SIGHUP]])
def test_a_command_that_is_ended_at_once_takes_its_agents_with_it(embedded, numbers):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        run = [sys.executable, "-S", "-c", AGENT, str(server.getsockname()[1])]
        suite = embedded.write_suite("", 1, agent={"name": "slow", "kind": "command", "run": run})
        process = embedded.start("run", suite)
        with server.accept()[0] as agent:
            for number in numbers[:-1]:
                process.send_signal(number)
                embedded.wait_for(process, "Press Ctrl-C again")
            process.send_signal(numbers[-1])
            assert process.wait(60) == -numbers[-1]
            agent.settimeout(10)
            assert agent.recv(1) == b""
