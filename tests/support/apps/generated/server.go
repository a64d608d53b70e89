// A server whose ways are set by the variables of tests/support/generated_servers.py.
package main

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func seconds(name string) time.Duration {
	duration, _ := time.ParseDuration(os.Getenv(name) + "s")
	return duration
}

func main() {
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, syscall.SIGTERM)
	time.Sleep(seconds("LISTEN_AFTER"))
	listening, ending := time.Now(), os.Getenv("ENDING")
	server := &http.Server{Addr: os.Getenv("HOST") + ":" + os.Getenv("PORT")}
	server.SetKeepAlivesEnabled(os.Getenv("KEEP_ALIVE") == "1")
	server.Handler = http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/readyz" {
			return
		}
		switch os.Getenv("FRAMING") {
		case "length":
			reply.Header().Set("Content-Length", "9")
		case "none":
			reply.Header().Set("Transfer-Encoding", "identity")
		}
		if time.Since(listening) < seconds("FAIL_FOR") {
			reply.WriteHeader(http.StatusServiceUnavailable)
		}
		reply.Write([]byte("half"))
		reply.(http.Flusher).Flush()
		time.Sleep(seconds("HANDLER"))
		reply.Write([]byte("whole"))
	})
	go func() {
		<-signals
		switch ending {
		case "exit":
			os.Exit(0)
		case "close":
			server.Close()
		case "drain", "no-wait":
			server.Shutdown(context.Background())
		}
		close(done)
	}()
	server.ListenAndServe()
	if ending != "no-wait" {
		<-done
	}
}
