package io.weir.nixl;

import io.weir.core.Configuration;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A collector with no threads and a clock that the test moves, so that nothing is a race. */
final class ManualCollector implements AutoCloseable {
  private final Collector collector;
  private final Shared shared;
  private long now = -5_000_000_000L;

  /** Takes settings as name, value, name, value. */
  ManualCollector(List<Path> folders, String... settings) throws IOException {
    shared = new Shared(settings(settings), () -> now);
    collector = Collector.open(folders, shared);
    collector.consume();
    shared.warnings().flush();
  }

  ManualCollector(Path folder, String... settings) throws IOException {
    this(List.of(folder), settings);
  }

  static Configuration settings(String... pairs) {
    Configuration settings = Configuration.of(Map.of()).declaring(NixlSettings.all());
    for (int i = 0; i < pairs.length; i += 2) {
      settings = settings.with(pairs[i], pairs[i + 1]);
    }
    return settings;
  }

  static void patch(Path file, int offset, long word) throws IOException {
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      channel.write(ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putLong(0, word), offset);
    }
  }

  static long files(Snapshot snapshot, String state) {
    return snapshot.sum(Metrics.COLLECTOR_FILES, Labels.of(Labels.STATE, state));
  }

  static List<String> agents(Snapshot snapshot) {
    return snapshot.points(Metrics.TX_BYTES).stream()
        .map(point -> point.labels().get(Labels.AGENT_NAME).orElseThrow())
        .toList();
  }

  Snapshot snapshot() {
    Snapshot snapshot = collector.snapshot();
    shared.warnings().flush();
    return snapshot;
  }

  Snapshot after(Duration pause) {
    now += pause.toNanos();
    return snapshot();
  }

  long sum(Descriptor family, String agent) {
    return snapshot().sum(family, Labels.of(Labels.AGENT_NAME, agent));
  }

  @Override
  public void close() {
    collector.close();
  }
}
