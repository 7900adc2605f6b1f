package io.weir.exporter.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.testkit.EventExporterContract;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

final class WebhookContractTest extends EventExporterContract {
  private final List<String> posts = new CopyOnWriteArrayList<>();
  private volatile int status = 200;
  private HttpServer server;

  @BeforeEach
  void listen() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
          if (status == 200) {
            posts.add(body);
          }
          exchange.sendResponseHeaders(status, -1);
          exchange.close();
        });
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @Override
  protected ExporterProvider provider() {
    return new WebhookProvider();
  }

  @Override
  protected Map<String, String> settings() {
    return Map.of("webhook.url", "http://127.0.0.1:" + server.getAddress().getPort() + "/hook");
  }

  @Override
  protected List<String> readEvents(Exporter exporter, ExporterContext context) {
    return posts;
  }

  @Override
  protected Optional<AutoCloseable> beginOutage() {
    status = 503;
    return Optional.of(() -> status = 200);
  }
}
