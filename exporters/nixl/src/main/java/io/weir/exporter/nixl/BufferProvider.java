package io.weir.exporter.nixl;

import io.weir.core.CoreSettings;
import io.weir.nixl.ring.RingLayout;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Provides the {@code buffer} exporter: NIXL's ring file, for a reader in another process. */
public final class BufferProvider implements ExporterProvider.StartsOffline {
  private static final int MIN_SIZE = 8;
  private static final Setting<Integer> SIZE =
      Setting.of(
          "buffer.size",
          "a power of two from 8 to 67108864, such as 4096 or 262144",
          "4096",
          "How many events the ring holds. A transfer takes four.",
          BufferProvider::capacity);

  /** For {@link java.util.ServiceLoader}. */
  public BufferProvider() {}

  @Override
  public String name() {
    return "buffer";
  }

  @Override
  public String description() {
    return "Writes raw events to a ring file in dir, for weir collect or NIXL's own readers.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(SIZE);
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    if (context.agentName().isEmpty()) {
      throw new SettingException(
          "buffer writes a Java agent's raw events, and the collector has none."
              + " Choose another exporter, such as prometheus or otlp.");
    }
    Optional<Path> folder = context.settings().get(CoreSettings.DIR);
    if (folder.isEmpty()) {
      throw new SettingException(
          "buffer needs a folder for its ring. Set dir (WEIR_DIR or NIXL_TELEMETRY_DIR).");
    }
    return new RingWriter(context, folder.get(), context.settings().get(SIZE));
  }

  private static int capacity(String text) {
    boolean hex = text.startsWith("0x") || text.startsWith("0X");
    int slots = hex ? Integer.parseInt(text.substring(2), 16) : Integer.parseInt(text);
    if (slots < MIN_SIZE || slots > RingLayout.MAX_CAPACITY || Integer.bitCount(slots) != 1) {
      throw new IllegalArgumentException();
    }
    return slots;
  }
}
