from lastcall.servers.server import Remedy, Server

SERVER = Server(
    "Go net/http",
    "With no handler it exits at once. `ListenAndServe` returns as soon as `Shutdown` begins.",
    Remedy(
        "Call `Shutdown` at SIGTERM, and let `main` wait for it:",
        lines="""\
stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
defer stop()
go func() {
    if err := server.ListenAndServe(); err != http.ErrServerClosed {
        log.Fatal(err)
    }
}()
<-stopping.Done()
server.Shutdown(context.Background())""",
        language="go",
    ),
    drilled="1.19",
    programs=r"go",
    images=r"golang:.*",
    variables=r"GO(MAXPROCS|MEMLIMIT|GC|DEBUG|TRACEBACK)|GIN_MODE|KO_DATA_PATH",
    has_files=lambda container: container.files.sources("go.mod"),
)
