"""The probes of the standard library, on every interpreter, with objects made before the start."""

import time

from tests.attach.agent.probes.probed import told


def test_each_probe_sees_what_existed_before_it(probed, python, tmp_path):
    target = probed(python)
    for check in (files, sockets, subprocesses, threads, sqlite, http_and_wsgiref):
        check(target, tmp_path)
        target.stop()
        target.drain()
        target.events.clear()
    assert not target.lost


def files(target, folder):
    path = str(folder / "naïve.txt")
    target.run(f"""
        import os, pathlib
        from io import open as early_open
        path = {path!r}
        write = open(path, 'wb', buffering=0).write
        def save():
            write(b'abc')
        for _ in range(200):  # so that the interpreter specialises the call
            save()
    """)
    target.start("files")
    before = time.time_ns()
    target.run("""
        save()
        with early_open(pathlib.Path(path)) as file:
            file.read()
        try:
            open(file=path + '.no')
        except FileNotFoundError:
            pass
        os.pread(os.open(path, os.O_RDONLY), 5, 0)
    """)
    events = [e for e in target.drain() if e.subject.startswith(path)]
    assert told(events) == [
        ("write", path, "", 3),
        ("open", path, "", None),
        ("read", path, "", 603),
        ("open", path + ".no", "FileNotFoundError", None),
        ("open", path, "", None),
        ("read", path, "", 5),
    ]
    assert target.stack(events[0])[:2] == [("save", 7), ("<module>", 2)]
    assert target.host.threads[events[0].thread].tid == target.host.process.pid
    assert before < events[0].start_ns < events[0].start_ns + events[0].duration_ns < time.time_ns()


def sockets(target, _):
    server = target.run("""
        import socket
        listener = socket.create_server(('127.0.0.1', 0))
        client = socket.socket()
        send = client.sendall
        print('%s:%d' % listener.getsockname())
    """)
    target.start("sockets")
    client = target.run("""
        client.connect(listener.getsockname())
        served, peer = listener.accept()
        send(b'hello')
        served.recv(2), served.recv_into(bytearray(9))
        print('%s:%d' % peer)
    """)
    assert told(target.drain()) == [
        ("connect", server, "", None),
        ("accept", server, "", None),
        ("send", server, "", 5),
        ("receive", client, "", 2),
        ("receive", client, "", 3),
    ]


def subprocesses(target, _):
    target.start("subprocesses")  # before the import
    target.run("""
        import subprocess
        subprocess.Popen(['/bin/false', 'secret'], env={'KEY': 'secret'}).wait()
        subprocess.Popen('KEY=secret true', shell=True).wait()
        try:
            subprocess.Popen(['/no/such', 'secret'])
        except OSError:
            pass
        os.system('true secret')
    """)
    events = told(target.drain())
    assert events[:2] == [("start", "/bin/false", "", None), ("wait", "/bin/false", "exit 1", None)]
    assert events[3:] == [
        ("wait", "<command>", "exit 0", None),
        ("start", "/no/such", "FileNotFoundError", None),
        ("system", "true", "status 0", None),
    ]
    assert "secret" not in str(events)


def threads(target, _):
    target.run("import threading, time")
    target.start("threads")
    tid = target.run("""
        worker = threading.Thread(target=time.sleep, args=[0.02], name='worker')
        worker.start(), worker.join()
        print(worker.native_id)
    """)
    events = {e.operation: e for e in target.drain() if e.subject == "worker"}
    assert set(events) == {"start", "run", "join"}
    assert events["run"].duration_ns >= 20e6
    assert target.host.threads[events["run"].thread].tid == int(tid)


def sqlite(target, _):
    target.run("""
        import sqlite3
        db = sqlite3.connect(':memory:')
        execute = db.cursor().execute
        execute('create table t (a, b)')
    """)
    target.start("sql")
    target.run("""
        execute("insert into t values (?, 'secret')", ['secret'])
        db.executemany('insert into t values (?, 42)', [[1], [2]])
        db.commit()
        first = db.execute('select * from t')
        execute('select a from t').fetchmany(2)
        first.fetchall()
        db.cursor().fetchall()
        try:
            db.execute('nonsense')
        except sqlite3.OperationalError:
            pass
    """)
    assert told(target.drain()) == [
        ("execute", "insert into t values (?, ?)", "", 1),
        ("executemany", "insert into t values (?, ?)", "", 2),
        ("commit", "", "", None),
        ("execute", "select * from t", "", None),
        ("execute", "select a from t", "", None),
        ("fetch", "select a from t", "", 2),
        ("fetch", "select * from t", "", 3),
        ("fetch", "", "", 0),
        ("execute", "nonsense", "OperationalError", None),
    ]


def http_and_wsgiref(target, _):
    port = target.run("""
        import http.client, urllib.request, wsgiref.simple_server as simple
        def app(environ, start_response):
            start_response('201 Created', [('X-Key', 'secret')])
            yield b'secret'
            time.sleep(0.03)
        simple.WSGIRequestHandler.log_message = lambda *_: None
        server = simple.make_server('127.0.0.1', 0, app)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        unheard = socket.socket()
        unheard.bind(('127.0.0.1', 0))
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        print(server.server_port, unheard.getsockname()[1])
    """).split()
    target.start("http", "requests")
    target.run(f"""
        fetch('http://127.0.0.1:{port[0]}/a/b?key=secret').read()
        try:
            http.client.HTTPConnection('127.0.0.1', {port[1]}).request('PUT', '/c', b'secret')
        except ConnectionRefusedError:
            pass
    """)
    events = sorted(target.wait_for(3), key=lambda event: event.start_ns)
    assert told(events) == [
        ("GET", f"127.0.0.1:{port[0]}/a/b", "201", None),
        ("GET", "/a/b", "201", None),
        ("PUT", f"127.0.0.1:{port[1]}/c", "ConnectionRefusedError", None),
    ]
    assert events[1].duration_ns >= 30e6
