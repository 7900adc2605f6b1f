package io.weir.exporter.history;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.testkit.EventExporterContract;
import io.weir.wire.history.HistoryFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.io.TempDir;

final class HistoryContractTest extends EventExporterContract {
  @TempDir Path root;

  private Path folder() {
    return root.resolve("history");
  }

  @Override
  protected ExporterProvider provider() {
    return new HistoryProvider();
  }

  @Override
  protected Map<String, String> settings() {
    return Map.of("history.dir", folder().toString());
  }

  @Override
  protected List<String> readEvents(Exporter exporter, ExporterContext context) throws IOException {
    List<String> lines = new ArrayList<>();
    for (Path log : HistoryFolder.files(folder(), HistoryFolder.LOG)) {
      lines.addAll(Files.readAllLines(log));
    }
    return lines;
  }

  @Override
  protected Optional<AutoCloseable> beginOutage() throws IOException {
    return Optional.of(SimulatedHost.block(folder()));
  }
}
