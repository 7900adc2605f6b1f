package io.weir.exporter.doca;

import io.weir.jna.DocaOptions;
import io.weir.jna.DocaPublisher;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;

/** Writes each snapshot to the process's DOCA context, as one cycle of absolute values. */
final class DocaExporter implements Exporter {
  private final ExporterContext context;
  private final DocaPublisher publisher;
  private final Samples samples;

  DocaExporter(ExporterContext context, DocaOptions options) throws IOException {
    this.context = context;
    this.samples = new Samples(context::warn);
    this.publisher = DocaPublisher.open(options);
    if (!publisher.options().equals(options)) {
      context.warn(
          "A process has one DOCA context, and another agent started it with other doca.*"
              + " settings, which apply here too. Give every agent the same ones.");
    }
    reportConnection();
  }

  @Override
  public void export(Snapshot snapshot) throws IOException {
    samples.read(snapshot);
    try {
      publisher.publish(samples.series(), samples.values(), samples.levels());
    } finally {
      reportConnection();
    }
  }

  private void reportConnection() {
    if (publisher.options().ipc()) {
      context.connected(publisher.isConnected());
    }
  }

  @Override
  public Optional<URI> endpoint() {
    return publisher.endpoint();
  }

  @Override
  public void close() throws IOException {
    publisher.close();
  }
}
