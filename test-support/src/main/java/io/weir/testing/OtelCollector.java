package io.weir.testing;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A real OpenTelemetry Collector that runs {@code deploy/otel/collector.yaml}, with only its
 * addresses changed. Where there is none, starting it skips the test.
 */
public final class OtelCollector implements AutoCloseable {
  private final Child child;

  private OtelCollector(Child child) {
    this.child = child;
  }

  /**
   * Starts one on free loopback ports that forwards to an OTLP/HTTP endpoint, with any further
   * lines of configuration.
   */
  public static OtelCollector forwardingTo(URI endpoint, Path folder, String... lines)
      throws IOException {
    // Its own metrics would take the fixed port 8888.
    String addresses =
        """
        receivers::otlp::protocols::http::endpoint: 127.0.0.1:0
        receivers::otlp::protocols::grpc::endpoint: 127.0.0.1:0
        exporters::otlp_http::endpoint: '%s'
        service::telemetry::metrics::level: none
        """
                .formatted(endpoint)
            + String.join("\n", lines);
    Child child =
        Child.start(
            Child.command(
                Tool.OTEL_COLLECTOR.require().toString(),
                "--config=file:" + Project.file("deploy/otel/collector.yaml"),
                "--config=file:" + Files.writeString(folder.resolve("addresses.yaml"), addresses)));
    try {
      child.awaitOutput("Everything is ready");
      return new OtelCollector(child);
    } catch (AssertionError | RuntimeException e) {
      child.close();
      throw e;
    }
  }

  /** Returns the value for {@code OTEL_EXPORTER_OTLP_ENDPOINT}, over {@code grpc}. */
  public URI grpcEndpoint() {
    return endpoint("GRPC");
  }

  /** Returns the same over {@code http/protobuf}. */
  public URI httpEndpoint() {
    return endpoint("HTTP");
  }

  /** Returns all that it has logged. */
  public String log() {
    return child.toString();
  }

  @Override
  public void close() throws IOException {
    child.close();
  }

  private URI endpoint(String protocol) {
    String line = "Starting " + protocol + " server.*\"(127\\.0\\.0\\.1:\\d+)\"";
    return URI.create("http://" + child.awaitOutput(line).group(1));
  }
}
