"""The probes against real servers, clients and PostgreSQL, all in use before the start."""

import socket
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.attach.agent.hosting import Recorded
from tests.attach.agent.probes.probed import Probed, told
from tests.conftest import TARGETS
from tests.ynpd.server.pki import Issued
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.records import Kind, TracingPlan
from ynp_attach.target import Target

FLASK = f"""
    import runpy, threading
    app = runpy.run_path({str(TARGETS / "served_shop.py")!r})['app']
"""
DJANGO = """
    import django.conf, django.core.wsgi, django.http, django.urls, sys, threading, time, types
    def slowly():
        yield b'secret'
        time.sleep(0.05)
        yield b'secret'
    urls = sys.modules['urls'] = types.ModuleType('urls')
    stream = lambda request: django.http.StreamingHttpResponse(slowly())
    urls.urlpatterns = [django.urls.path('stream', stream)]
    django.conf.settings.configure(ROOT_URLCONF='urls', ALLOWED_HOSTS=['*'])
    app = django.core.wsgi.get_wsgi_application()
"""
STARLETTE = """
    import asyncio, threading
    from starlette import applications, responses, routing
    async def slowly():
        yield b'secret'
        await asyncio.sleep(0.05)
        yield b'secret'
    stream = routing.Route('/stream', lambda request: responses.StreamingResponse(slowly()))
    app = applications.Starlette(routes=[stream])
"""
WERKZEUG = """
    import werkzeug.serving
    server = werkzeug.serving.make_server('127.0.0.1', 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port)
"""
RUNSERVER = """
    from django.core.servers import basehttp
    server = basehttp.ThreadedWSGIServer(('127.0.0.1', 0), basehttp.WSGIRequestHandler)
    server.set_app(app)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port)
"""
UVICORN = """
    import socket, uvicorn
    listener = socket.create_server(('127.0.0.1', 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level='error'))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    print(listener.getsockname()[1])
"""


def get(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open(f"http://127.0.0.1:{port}{path}", timeout=30).read()
    except urllib.error.HTTPError as error:
        return error.code


def check_requests(target, port):
    target.start("requests")
    assert get(port, "/stream?key=secret") == b"secretsecret"
    assert get(port, "/missing") == 404
    events = sorted(target.wait_for(2), key=lambda event: event.start_ns)
    assert told(events) == [("GET", "/stream", "200", None), ("GET", "/missing", "404", None)]
    assert events[0].duration_ns >= 50e6


@pytest.mark.parametrize(
    "source",
    [FLASK + WERKZEUG, DJANGO + RUNSERVER, STARLETTE + UVICORN],
    ids=["flask", "django", "uvicorn"],
)
def test_a_request_lasts_to_the_end_of_its_body(probed, source):
    target = probed()
    port = target.run(source)
    assert get(port, "/missing") == 404
    check_requests(target, port)


@pytest.mark.parametrize("worker", ["sync", "gthread"])
def test_a_gunicorn_worker(spawn, worker, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        options = ["--bind", f"fd://{fd}", "--worker-class", worker, "--pythonpath", TARGETS]
        command = sys.executable, "-m", "gunicorn", *options, "served_shop:app"
        spawn(*command, pass_fds=[fd], cwd=tmp_path, env={"HOME": tmp_path})
    loading = Loading(Target.open(int(get(port, "/pid"))), 30)
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(get, port, "/pid")  # an idle worker reaches no safe point
        while not (link := loading.poll()):
            if wait([request], 0.005).done:
                request = pool.submit(get, port, "/pid")
    try:
        check_requests(Probed(Recorded(link)), port)
    finally:
        link.close()


def test_outgoing_requests(probed):
    target = probed()
    port = target.run(FLASK + WERKZEUG)
    target.run(f"""
        import asyncio, httpx, requests
        url = 'http://me:secret@127.0.0.1:{port}/stream?key=secret'
        session, client = requests.Session(), httpx.Client(trust_env=False)
        session.trust_env = False
        async def fetch():
            async with httpx.AsyncClient(trust_env=False) as client:
                await client.get(url)
    """)
    target.start("http")
    target.run("session.get(url), client.post(url, content='secret'), asyncio.run(fetch())")
    where = f"127.0.0.1:{port}/stream"
    events = target.drain()
    assert [event[:3] for event in told(events)] == [
        ("GET", where, "200"),
        ("POST", where, "405"),
        ("GET", where, "200"),
    ]
    assert "fetch" in dict(target.stack(events[2]))


def test_tls_counts_plain_bytes(shared_probed, tmp_path):
    issued, chain = Issued("test", hosts=["localhost"]), tmp_path / "chain.pem"
    chain.write_bytes(issued.key_pem() + issued.pem)
    target = shared_probed()
    server = target.run(f"""
        import socket, ssl, threading
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain({str(chain)!r})
        listener = serving.wrap_socket(socket.create_server(('127.0.0.1', 0)), server_side=True)
        served = []
        acceptor = threading.Thread(target=lambda: served.extend(listener.accept()))
        acceptor.start()
        client = ssl.create_default_context(cafile={str(chain)!r}).wrap_socket(
            socket.create_connection(listener.getsockname()), server_hostname='localhost')
        acceptor.join()
        print('%s:%d' % listener.getsockname())
    """)
    target.start("sockets")
    target.run("client.sendall(b'hello'); served[0].sendall(served[0].recv(3)); client.recv(9)")
    assert [event for event in told(target.drain()) if event[1] == server] == [
        ("send", server, "", 5),
        ("receive", server, "", 3),
    ]


def test_psycopg(shared_probed, postgres):
    target = shared_probed()
    target.run(f"""
        import asyncio, psycopg, psycopg.sql
        db = psycopg.connect({postgres!r})
        execute = db.cursor().execute
        execute('create temporary table t (a text)')
        loop = asyncio.new_event_loop()
        other = loop.run_until_complete(psycopg.AsyncConnection.connect({postgres!r}))
        async def nap():
            await other.execute('select pg_sleep(%s)', [0.05])
    """)
    target.start("sql")
    target.run("""
        execute("insert into t values (%s), ('secret')", ['secret'])
        db.cursor().executemany('insert into t values (%s)', [['secret']] * 3)
        db.commit()
        with db.transaction(), db.cursor('named') as named:
            named.execute('select 1')
        assert db.execute(psycopg.sql.SQL('select {}').format('secret')).fetchone() == ('secret',)
        try:
            execute('select * from nowhere')
        except psycopg.errors.UndefinedTable:
            db.rollback()
        loop.run_until_complete(nap())
    """)
    events = target.drain()
    assert told(events) == [
        ("execute", "insert into t values (%s), (?)", "", 2),
        ("executemany", "insert into t values (%s)", "", 3),
        ("commit", "", "", None),
        ("declare", "select ?", "", None),
        ("end transaction", "", "", None),
        ("execute", "select ?", "", 1),
        ("execute", "select * from nowhere", "UndefinedTable", None),
        ("rollback", "", "", None),
        ("execute", "select pg_sleep(%s)", "", 1),
    ]
    assert events[-1].duration_ns >= 50e6
    assert "nap" in dict(target.stack(events[-1]))


def test_tracing_sees_psycopgs_own_calls_through_the_probe(shared_probed, postgres):
    target = shared_probed()
    target.run(f"""
        import asyncio, psycopg
        async def nap():
            async with await psycopg.AsyncConnection.connect({postgres!r}) as db:
                await db.execute('select pg_sleep(0.01)')
                await db.cursor().executemany('select %s', [[1], [2]])
    """)
    target.start("sql")
    target.host.start(Kind.TRACING, TracingPlan(full=True))
    target.run("asyncio.run(nap())")
    assert target.drain()
    names = {function.name for function in target.host.functions}
    assert {"generator.send", "BaseCursor._execute_gen", "AsyncCursor.executemany"} <= names
    assert not [name for name in names if "probe" in name]


def test_psycopg2_imported_after_the_start(probed, postgres):
    target = probed()
    target.start("sql")
    target.run(f"""
        import psycopg2
        db = psycopg2.connect({postgres!r})
        db.cursor().execute('select %s, 7', ['secret'])
        db.commit()
    """)
    assert told(target.drain()) == [("execute", "select %s, ?", "", 1), ("commit", "", "", None)]
