FROM docker.io/library/python:3.14-slim
COPY server.py /app/
USER 65532:65532
CMD ["python3", "/app/server.py"]
