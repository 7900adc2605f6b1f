package io.weir.testkit;

import io.weir.spi.Descriptor;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import java.util.List;

/** The {@link ExporterContract} of an exporter that sends transfers or findings, and no metrics. */
public abstract class EventExporterContract extends ExporterContract {
  /** For subclasses. */
  protected EventExporterContract() {}

  @Override
  protected abstract List<String> readEvents(Exporter exporter, ExporterContext context)
      throws Exception;

  @Override
  protected final boolean carries(Descriptor family) {
    return false;
  }

  @Override
  protected final Readings read(Exporter exporter, ExporterContext context) {
    return new Readings();
  }
}
