package io.weir.it.top;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.weir.core.Telemetry;
import io.weir.engine.aws.S3Meter;
import io.weir.testing.Child;
import io.weir.testing.Ports;
import io.weir.testing.Weir;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** The real S3 client, on an object that takes a quarter of an hour at 1.2 MB/s. */
@SuppressWarnings("FutureReturnValueIgnored") // The test ends long before the download.
class LongDownloadIT {
  private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(2);
  private HttpServer store;

  @BeforeEach
  void start() throws IOException {
    store = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    store.createContext("/", this::trickle);
    store.start();
  }

  @AfterEach
  void stop() {
    store.stop(0);
    threads.shutdownNow();
  }

  private void trickle(HttpExchange request) throws IOException {
    request.sendResponseHeaders(200, 1 << 30);
    Runnable send =
        () -> {
          try {
            request.getResponseBody().write(new byte[12_000]);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        };
    threads.scheduleAtFixedRate(send, 0, 10, MILLISECONDS);
  }

  @Test
  void topShowsItsRateBeforeItHasCompleted() throws Exception {
    String port = String.valueOf(Ports.free());
    String address = "127.0.0.1:" + store.getAddress().getPort();
    try (Telemetry telemetry =
            Telemetry.builder("gateway")
                .set("strict", "yes")
                .set("exporter", "prometheus")
                .set("prometheus.local", "yes")
                .set("prometheus.port", port)
                .start();
        S3Client s3 =
            S3Client.builder()
                .endpointOverride(URI.create("http://" + address))
                .forcePathStyle(true)
                .region(Region.US_EAST_1)
                .credentialsProvider(
                    StaticCredentialsProvider.create(AwsBasicCredentials.create("dummy", "dummy")))
                .addPlugin(S3Meter.of(telemetry))
                .build()) {
      var object = s3.getObject(get -> get.bucket("bucket").key("large"));
      threads.submit(() -> object.transferTo(OutputStream.nullOutputStream()));

      try (Child top = Child.start(Weir.command("top", "--once", "--interval", "2", port))) {
        assertThat(top.awaitExit()).as("%s", top).isZero();
        // After the rate come the requests a second, the bytes each way and the requests.
        assertThat(top.out())
            .containsPattern("\ngateway +[1-9][\\d.]* [KM]iB/s +0 +0 +0 +0 ")
            .containsPattern(address + " +[1-9][\\d.]* [KM]iB/s +0 ");
      }
    }
  }
}
