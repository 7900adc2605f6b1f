package io.weir.benchmarks.collector;

import io.weir.testing.Child;
import io.weir.testing.Scrape;
import io.weir.testing.Weir;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The packaged {@code weir collect} in a process of its own, with the caller's JVM flags. */
final class Sidecar implements AutoCloseable {
  private static final String FLAGS = "WEIR_JAVA_OPTS";

  private final Child child;
  private final URI url;

  Sidecar(Path folder, String... options) throws IOException {
    this(Weir.home(), folder, options);
  }

  /** Starts that of another distribution. */
  Sidecar(Path home, Path folder, String... options) throws IOException {
    ProcessBuilder command =
        Weir.command(
            home.resolve("bin/weir"), "collect", "--local", "--port", "0", folder.toString());
    command.command().addAll(List.of(options));
    command.environment().put(FLAGS, System.getenv().getOrDefault(FLAGS, ""));
    child = Child.start(command);
    try {
      url = URI.create(child.awaitOutput("Collecting .* at (http\\S+)").group(1));
    } catch (RuntimeException | Error e) {
      child.close();
      throw e;
    }
  }

  Scrape values() throws IOException {
    return Scrape.fetch(url);
  }

  /** Scrapes with the headers that Prometheus sends, and returns the milliseconds that it took. */
  double scrape() throws IOException {
    long start = System.nanoTime();
    URLConnection connection = url.toURL().openConnection();
    connection.setRequestProperty("Accept", "application/openmetrics-text;version=1.0.0");
    connection.setRequestProperty("Accept-Encoding", "gzip");
    try (InputStream body = connection.getInputStream()) {
      body.transferTo(OutputStream.nullOutputStream());
    }
    return (System.nanoTime() - start) / 1e6;
  }

  /** Returns the size of the snapshot that weir doctor reads, uncompressed. */
  long snapshotBytes() throws IOException {
    try (InputStream body = url.resolve("/snapshot").toURL().openStream()) {
      return body.transferTo(OutputStream.nullOutputStream());
    }
  }

  long cpuNanos() {
    return child.process().info().totalCpuDuration().orElseThrow().toNanos();
  }

  /** Returns the most memory that it has had resident. Needs Linux. */
  double peakMegabytes() throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/" + child.process().pid() + "/status"))) {
      if (line.startsWith("VmHWM:")) {
        return Long.parseLong(line.replaceAll("\\D", "")) * 1024 / 1e6;
      }
    }
    return Double.NaN;
  }

  @Override
  public void close() throws IOException {
    child.close();
  }
}
