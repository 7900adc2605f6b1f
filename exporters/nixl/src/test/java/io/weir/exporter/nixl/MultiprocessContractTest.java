package io.weir.exporter.nixl;

import io.weir.spi.Descriptor;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Metrics;
import io.weir.testing.Ports;
import io.weir.testing.Scrape;
import io.weir.testkit.ExporterContract;
import io.weir.testkit.Readings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;

final class MultiprocessContractTest extends ExporterContract {
  private final int port = Ports.free();
  @TempDir Path folder;

  @Override
  protected ExporterProvider provider() {
    return new MultiprocessProvider();
  }

  @Override
  protected Map<String, String> settings() {
    return Map.of(
        "multiproc.dir", folder.toString(), "prometheus.local", "y", "prometheus.port", "" + port);
  }

  @Override
  protected boolean carries(Descriptor family) {
    return Metrics.nixl().contains(family);
  }

  @Override
  protected boolean carriesManyAgents() {
    return false;
  }

  @Override
  protected Readings read(Exporter exporter, ExporterContext context) throws IOException {
    var readings = new Readings();
    Scrape.fetch(port).samples().forEach((s, value) -> readings.add(s.name(), s.labels(), value));
    return readings;
  }
}
