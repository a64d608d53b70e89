# One image for the operator, the load runner and the demo. The base needs python3 (3.14+) with venv.
ARG BASE_IMAGE=docker.io/library/python:3.14-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/lastcall
ENV PATH=/opt/lastcall/bin:$PATH PIP_NO_CACHE_DIR=1
COPY requirements/runtime.txt /src/
# The generated calls and models of the kubernetes package are over 100 MB, and lastcall uses none.
RUN pip install --no-deps --no-compile -r /src/runtime.txt \
 && find /opt/lastcall -regex '.*/kubernetes/.*client/\(api\|models\)/[a-z].*' -delete \
 && find /opt/lastcall \( -name '*.c' -o -name '*.pyx' -o -name '*.pyi' \) -delete
COPY pyproject.toml README.md LICENSE /src/
COPY operator /src/operator
# The root file system is read-only, so bytecode that is not made here is made anew at every start.
RUN pip install --no-deps --no-compile /src \
 && pip uninstall --yes pip setuptools \
 && python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/lastcall/lib

FROM ${BASE_IMAGE}
COPY --from=build /opt/lastcall /opt/lastcall
# The user has no entry in /etc/passwd, and the kubernetes package looks for a home as it is imported.
ENV PATH=/opt/lastcall/bin:$PATH HOME=/
USER 65532:65532
ENTRYPOINT ["lastcall"]
