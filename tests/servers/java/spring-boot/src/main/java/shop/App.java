package shop;

import io.github.resilience4j.circuitbreaker.CircuitBreakerRegistry;
import io.github.resilience4j.retry.RetryRegistry;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.ResponseEntity;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;

/** Calls DEPENDENCY_URL through the Resilience4j instances named "stock", which only properties configure. */
@SpringBootApplication
@RestController
public class App {
  private final CircuitBreakerRegistry breakers;
  private final RetryRegistry retries;
  private final RestClient client;

  App(CircuitBreakerRegistry breakers, RetryRegistry retries) {
    this.breakers = breakers;
    this.retries = retries;
    var requests = new SimpleClientHttpRequestFactory();
    requests.setReadTimeout(1000);
    client = RestClient.builder().requestFactory(requests).build();
  }

  @GetMapping("/")
  String quick() throws InterruptedException {
    Thread.sleep(50);
    return "ok";
  }

  @GetMapping("/slow")
  String slow(@RequestParam(defaultValue = "3") int seconds) throws InterruptedException {
    Thread.sleep(seconds * 1000);
    return "ok";
  }

  @GetMapping("/breaker")
  String throughBreaker() {
    return breakers.circuitBreaker("stock").executeSupplier(this::call);
  }

  @GetMapping("/retry")
  String withRetries() {
    return retries.retry("stock").executeSupplier(this::call);
  }

  @ExceptionHandler(RuntimeException.class)
  ResponseEntity<String> unavailable() {
    return ResponseEntity.status(503).body("unavailable");
  }

  private String call() {
    return client.get().uri(System.getenv("DEPENDENCY_URL")).retrieve().body(String.class);
  }

  static void main(String[] args) {
    var application = new SpringApplication(App.class);
    application.setDefaultProperties(Map.of("server.shutdown", "immediate"));
    application.run(args);
  }
}
