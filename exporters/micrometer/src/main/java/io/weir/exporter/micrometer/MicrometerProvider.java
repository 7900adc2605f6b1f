package io.weir.exporter.micrometer;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Settings;
import java.io.IOException;
import java.util.Optional;

/**
 * The {@code micrometer} exporter. For any registry but the global one, use {@link WeirMetrics}.
 */
public final class MicrometerProvider implements ExporterProvider.StartsOffline {
  /** For {@link java.util.ServiceLoader}. */
  public MicrometerProvider() {}

  @Override
  public String name() {
    return "micrometer";
  }

  @Override
  public String description() {
    return "Publishes into the global Micrometer registry of the host application.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public Optional<String> unavailableReason(Settings settings) {
    try {
      ClassLoader loader = MicrometerProvider.class.getClassLoader();
      Class.forName("io.micrometer.core.instrument.Metrics", false, loader);
      return Optional.empty();
    } catch (ClassNotFoundException e) {
      return Optional.of("Micrometer is missing. Add micrometer-core to the host's class path.");
    }
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    Optional<String> unavailable = unavailableReason(context.settings());
    if (unavailable.isPresent()) {
      throw new IOException(unavailable.get());
    }
    return Binding.ofGlobalRegistry(context);
  }
}
