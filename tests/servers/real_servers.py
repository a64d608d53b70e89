"""Real servers as commands for a local drill, as they come or with a remedy. `/slow` takes 3 s."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.support.programs import need

PYTHON_APP = """
import asyncio, time

def wsgi(environ, start_response):
    time.sleep(3 if environ["PATH_INFO"] == "/slow" else 0.05)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]

async def asgi(scope, receive, send):
    if scope["type"] == "http":
        await asyncio.sleep(3 if scope["path"] == "/slow" else 0.05)
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
        await send({"type": "http.response.body", "body": b"ok"})
"""


def configured(folder, files, start):
    """A command that writes these files to a folder of the replica's own, and runs `start` there."""
    steps = [f'mkdir -m 755 "{folder}/$PORT"', f'cd "{folder}/$PORT"']
    for name, text in files.items():
        filled = 'sed "s/@PORT@/$PORT/g; s#@HERE@#$PWD#g"'
        steps += [f"mkdir -p {Path(name).parent}", f"printf '%s\\n' {shlex.quote(text)} | {filled} >{name}"]
    script = folder / "start.sh"
    script.write_text("\n".join(["set -e", *steps, start]))
    return ["sh", str(script)]


def nginx_conf(location):
    paths = "".join(
        f"{each}_temp_path @HERE@;" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    return f"""daemon off; pid @HERE@/pid; user root; events {{}}
http {{ access_log off; {paths} server {{ listen 127.0.0.1:@PORT@; location / {{ {location} }} }} }}"""


def nginx(folder, backend, remedy):
    files = {"nginx.conf": nginx_conf(f"proxy_pass http://{backend};")}
    return configured(folder, files, f'exec {need("nginx")} -e stderr -c "$PWD/nginx.conf"')


def php_fpm(folder, backend, remedy):
    """Behind an nginx that drains, as in a pod in which php-fpm has the longer sleep."""
    location = """fastcgi_pass unix:@HERE@/socket; fastcgi_param SCRIPT_FILENAME @HERE@/index.php;
fastcgi_param REQUEST_METHOD $request_method; fastcgi_param REQUEST_URI $request_uri;"""
    files = {
        "nginx.conf": nginx_conf(location),
        # A signal ends a sleep early, so it sleeps in steps.
        "index.php": """<?php $end = microtime(true) + ($_SERVER["REQUEST_URI"] == "/slow" ? 3 : 0.05);
while (microtime(true) < $end) usleep(10000); echo "ok";""",
        "fpm.conf": f"""{remedy.lines}
[global]
error_log = @HERE@/log
[www]
listen = @HERE@/socket
pm = static
pm.max_children = 24""",
    }
    start = f"""set +e
{need("php-fpm8.2")} -F -R -n -y fpm.conf & fpm=$!
until [ -S socket ]; do sleep 0.1; done
{need("nginx")} -e stderr -c "$PWD/nginx.conf" & nginx=$!
for signal in TERM QUIT; do trap "kill -QUIT $nginx; sleep 0.5; kill -$signal $fpm" $signal; done
wait; wait"""
    return configured(folder, files, start)


def apache(folder, backend, remedy):
    modules = ("mpm_event", "authz_core", "proxy", "proxy_http")
    loads = "\n".join(f"LoadModule {each}_module /usr/lib/apache2/modules/mod_{each}.so" for each in modules)
    conf = f"""{loads}
ServerName localhost
Listen 127.0.0.1:@PORT@
PidFile @HERE@/pid
ErrorLog @HERE@/log
User nobody
Group nogroup
ProxyPass / http://{backend}/ disablereuse=on
{remedy.lines}"""
    return configured(
        folder, {"httpd.conf": conf}, f'exec {need("apache2")} -DFOREGROUND -d . -f "$PWD/httpd.conf"'
    )


def haproxy(folder, backend, remedy):
    conf = f"""defaults
  mode http
  timeout connect 5s
  timeout client 30s
  timeout server 30s
{remedy.lines}
listen web
  bind 127.0.0.1:@PORT@
  server app {backend}"""
    return configured(folder, {"haproxy.cfg": conf}, f"exec {need('haproxy')} -W -db -f haproxy.cfg")


def caddy(folder, backend, remedy):
    conf = (
        f"{{\nadmin off\nauto_https off\n}}\nhttp://:@PORT@ {{\nbind 127.0.0.1\nreverse_proxy {backend}\n}}"
    )
    return configured(folder, {"Caddyfile": conf}, f'HOME="$PWD" exec {need("caddy")} run')


def traefik(folder, backend, remedy):
    routes = folder / "routes.yaml"
    routes.write_text(f"""http:
  routers: {{web: {{rule: "PathPrefix(`/`)", service: app}}}}
  services: {{app: {{loadBalancer: {{servers: [{{url: "http://{backend}"}}]}}}}}}""")
    options = ["--global.checknewversion=false", f"--providers.file.filename={routes}"]
    return [need("traefik"), "--entrypoints.web.address=127.0.0.1:{port}", *options, *remedy.flags]


def gunicorn(folder, backend, remedy):
    if b"version 20." not in subprocess.check_output([need("gunicorn"), "--version"]):
        pytest.skip("the fault is that of Debian 12's gunicorn 20")
    (folder / "app.py").write_text(PYTHON_APP)
    return [
        "gunicorn",
        "app:wsgi",
        "--chdir",
        folder,
        "-b",
        "127.0.0.1:{port}",
        "--threads",
        "24",
        *remedy.flags,
    ]


def uvicorn(folder, backend, remedy):
    (folder / "app.py").write_text(PYTHON_APP)
    return [
        need("uvicorn"),
        "app:asgi",
        "--app-dir",
        folder,
        "--port",
        "{port}",
        "--no-access-log",
        *remedy.flags,
    ]


def uwsgi(folder, backend, remedy):
    (folder / "app.py").write_text(PYTHON_APP)
    options = ["--plugin", "python3", "--chdir", folder, "--module", "app:wsgi", "--disable-logging"]
    options += ["--master", "--processes", "24", "--add-header", "Connection: close"]
    return [need("uwsgi"), "--http-socket", "127.0.0.1:{port}", *options]


def starman(folder, backend, remedy):
    (folder / "app.psgi").write_text("""use Time::HiRes qw(sleep time);
sub { my $end = time + (shift->{PATH_INFO} eq "/slow" ? 3 : 0.05); sleep 0.01 while time < $end;
      [200, ["Content-Length" => 2], ["ok"]] };""")
    options = ["--listen", "127.0.0.1:{port}", "--workers", "32"]
    return [need("starman"), *options, folder / "app.psgi", *remedy.flags]


def lighttpd(folder, backend, remedy):
    host, port = backend.split(":")
    conf = f"""server.modules = ("mod_proxy")
server.document-root = "@HERE@"
server.bind = "127.0.0.1"
server.port = @PORT@
proxy.server = ("" => (("host" => "{host}", "port" => {port})))"""
    return configured(folder, {"lighttpd.conf": conf}, f"exec {need('lighttpd')} -D -f lighttpd.conf")


def node(folder, backend, remedy):
    (folder / "app.js").write_text(f"""
const server = require("node:http").createServer((request, response) =>
  setTimeout(() => response.end("ok"), request.url === "/slow" ? 3000 : 50));
server.listen(process.env.PORT, "127.0.0.1");
{remedy.lines}""")
    return [need("node"), folder / "app.js"]


def go(folder, backend, remedy):
    serve = remedy.lines or "log.Fatal(server.ListenAndServe())"
    packages = [
        "log",
        "net/http",
        "os",
        "time",
        *(["context", "os/signal", "syscall"] if remedy.lines else []),
    ]
    (folder / "main.go").write_text(f"""package main
import ({"; ".join(f'"{each}"' for each in packages)})
func main() {{
  server := &http.Server{{Addr: "127.0.0.1:" + os.Getenv("PORT")}}
  http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {{ time.Sleep(50 * time.Millisecond) }})
  http.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {{ time.Sleep(3 * time.Second) }})
  {serve}
}}""")
    subprocess.run([need("go"), "build", "-o", "app", "main.go"], cwd=folder, check=True)
    return [folder / "app"]


def tomcat(folder, backend, remedy):
    home = Path(need("/usr/share/tomcat10/bin/catalina.sh")).parent.parent
    (folder / "App.java").write_text("""import jakarta.servlet.http.*;
public class App extends HttpServlet {
  protected void doGet(HttpServletRequest request, HttpServletResponse response) throws java.io.IOException {
    try { Thread.sleep(request.getRequestURI().equals("/slow") ? 3000 : 50); }
    catch (InterruptedException stopped) { throw new java.io.IOException(stopped); }
    response.getWriter().print("ok");
  }
}""")
    classes = folder / "app/WEB-INF/classes"
    subprocess.run([need("javac"), "-cp", f"{home}/lib/*", "-d", classes, folder / "App.java"], check=True)
    classes.with_name("web.xml").write_text("""<web-app>
<servlet><servlet-name>app</servlet-name><servlet-class>App</servlet-class></servlet>
<servlet-mapping><servlet-name>app</servlet-name><url-pattern>/</url-pattern></servlet-mapping></web-app>""")
    attributes = dict(re.findall(r'<(\w+) (\w+="\w+")', remedy.lines))
    files = {
        "conf/server.xml": f"""<Server port="-1"><Service name="Catalina" {attributes.get("Service", "")}>
<Connector address="127.0.0.1" port="@PORT@" {attributes.get("Connector", "")}/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost">
<Context path="" docBase="{folder}/app"><JarScanner scanClassPath="false"/></Context>
</Host></Engine></Service></Server>""",
    }
    start = f'CATALINA_BASE="$PWD" JAVA_OPTS=-XX:TieredStopAtLevel=1 exec {home}/bin/catalina.sh run'
    return configured(folder, files, start)


@cache
def built(project, properties=""):
    """The `target` of a Maven project in java/, built once for each state of its sources and properties."""
    source = Path(__file__).with_name("java") / project
    sources = b"".join(each.read_bytes() for each in sorted(source.rglob("*.*")))
    digest = hashlib.sha256(sources + properties.encode()).hexdigest()
    kept = Path(__file__).parents[2] / ".java_cache" / f"{project}-{digest[:12]}"
    if not kept.exists():
        folder = shutil.copytree(source, kept.with_suffix(f".{os.getpid()}"))
        if properties:
            (resources := folder / "src/main/resources").mkdir()
            (resources / "application.properties").write_text(properties)
        command = [need("mvn"), "-B", "-q", "-DskipTests", "-Dquarkus.analytics.disabled=true", "package"]
        subprocess.run(command, cwd=folder, check=True)
        folder.rename(kept)
    return kept / "target"


def java(jar, *properties):
    return [need("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *properties, "-jar", str(jar)]


def spring_boot(*_):
    """With the default of versions before 3.4, which every other source of properties overrides."""
    return java(built("spring-boot") / "app.jar", "-Dserver.address=127.0.0.1", "-Dserver.port={port}")


def quarkus(folder, backend, remedy):
    jar = built("quarkus", remedy.lines) / "quarkus-app/quarkus-run.jar"
    return java(jar, "-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port={port}")


def puma(folder, backend, remedy):
    (folder / "config.ru").write_text(
        'run ->(env) { sleep(env["PATH_INFO"] == "/slow" ? (env["QUERY_STRING"][/\\d+/] || 3).to_i : 0.05)\n'
        '[200, {"content-length" => "2"}, ["ok"]] }'
    )
    return [
        need("puma"),
        "-q",
        "-t",
        "24:24",
        "-b",
        "tcp://127.0.0.1:{port}",
        folder / "config.ru",
        *remedy.flags,
    ]


def dotnet(folder, backend, remedy):
    """Compiled without MSBuild, which would want a package index."""
    listed = subprocess.check_output([need("dotnet"), "--list-sdks"], text=True)
    sdk, sdks = re.findall(r"(\S+) \[(.+)\]", listed)[-1]
    major = sdk.partition(".")[0]
    (folder / "app.cs").write_text("""
using Microsoft.AspNetCore.Builder; using Microsoft.AspNetCore.Http; using Microsoft.Extensions.Logging;
var builder = WebApplication.CreateBuilder(args);
builder.Logging.ClearProviders();
var app = builder.Build();
app.Run(async context => {
  await System.Threading.Tasks.Task.Delay(context.Request.Path == "/slow" ? 3000 : 50);
  await context.Response.WriteAsync("ok");
});
app.Run();""")
    references = [f"-r:{each}" for each in Path(sdks).parent.glob(f"packs/*App.Ref/{major}.*/ref/*/*.dll")]
    subprocess.run(
        ["dotnet", f"{sdks}/{sdk}/Roslyn/bincore/csc.dll", *references, "app.cs"], cwd=folder, check=True
    )
    framework = {"name": "Microsoft.AspNetCore.App", "version": f"{major}.0.0"}
    (folder / "app.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
    return ["dotnet", folder / "app.exe", "--urls", "http://127.0.0.1:{port}", *remedy.flags]


COMMANDS = {
    "nginx": nginx,
    "php-fpm": php_fpm,
    "Apache httpd": apache,
    "HAProxy": haproxy,
    "Caddy": caddy,
    "Traefik": traefik,
    "gunicorn": gunicorn,
    "uvicorn": uvicorn,
    "uWSGI": uwsgi,
    "Starman": starman,
    "lighttpd": lighttpd,
    "Node": node,
    "Go net/http": go,
    "Spring Boot": spring_boot,
    "Quarkus": quarkus,
    "Tomcat": tomcat,
    "Puma": puma,
    ".NET": dotnet,
}
