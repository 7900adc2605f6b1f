package com.example.json;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.testkit.EventExporterContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

final class FailureLogContractTest extends EventExporterContract {
  private Path folder;
  private Path file;

  @BeforeEach
  void makeFile(@TempDir Path temporary) throws IOException {
    folder = Files.createDirectory(temporary.resolve("log"));
    file = Files.createFile(folder.resolve("failures.jsonl"));
  }

  @Override
  protected ExporterProvider provider() {
    return new FailureLogProvider();
  }

  @Override
  protected Map<String, String> settings() {
    return Map.of("failures.file", file.toString());
  }

  @Override
  protected List<String> readEvents(Exporter exporter, ExporterContext context) throws IOException {
    return Files.readAllLines(file);
  }

  @Override
  protected Optional<AutoCloseable> beginOutage() throws IOException {
    Path away = Files.move(folder, folder.resolveSibling("away"));
    return Optional.of(() -> Files.move(away, folder));
  }
}
