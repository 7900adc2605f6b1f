package io.weir.exporter.history;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Setting;
import io.weir.wire.history.HistoryFolder;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;

/** Provides the {@code history} exporter. */
public final class HistoryProvider implements ExporterProvider {
  /** For {@link java.util.ServiceLoader}. */
  public HistoryProvider() {}

  @Override
  public String name() {
    return "history";
  }

  @Override
  public String description() {
    return "Keeps each finding and the transfers behind it in a folder, for weir doctor DIR.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(HistoryFolder.SETTING);
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    return new HistoryExporter(
        context, HistoryFolder.of(context.settings()), InstantSource.system());
  }
}
