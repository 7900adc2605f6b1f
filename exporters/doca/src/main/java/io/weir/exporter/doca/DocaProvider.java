package io.weir.exporter.doca;

import io.weir.jna.DocaContext;
import io.weir.jna.DocaOptions;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** The {@code doca} exporter. All its settings but the library are NIXL's. */
public final class DocaProvider implements ExporterProvider.StartsOffline {
  private static final Setting<Set<String>> BACKENDS =
      Setting.of(
          "doca.backends",
          "scrape, ipc or both, separated by a comma",
          "scrape",
          "Where DOCA delivers: scrape for its own Prometheus endpoint, ipc for the DOCA"
              + " Telemetry Service, or both.",
          DocaProvider::backends);
  private static final Setting<List<Integer>> PORT =
      Setting.ports("doca.prometheus.port", 9091, "The port of DOCA's Prometheus endpoint.");
  private static final Setting<Boolean> LOCAL =
      Setting.bool(
          "doca.prometheus.local", false, "Serve on 127.0.0.1 instead of on every interface.");
  private static final Setting<Optional<Path>> SOCKETS =
      Setting.path(
          "doca.ipc.sockets.dir",
          "The folder of the DOCA Telemetry Service's sockets, if it is not the usual one.");
  private static final Setting<Optional<Path>> LIBRARY =
      Setting.path(
          "doca.library",
          "The DOCA Telemetry Exporter library or its folder, if it is not in a usual place.");

  /** Loads neither DOCA nor JNA. */
  public DocaProvider() {}

  @Override
  public String name() {
    return "doca";
  }

  @Override
  public String description() {
    return "Publishes through NVIDIA DOCA, to its scrape endpoint or the DOCA Telemetry Service.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(BACKENDS, PORT, LOCAL, SOCKETS, LIBRARY);
  }

  @Override
  public Optional<String> unavailableReason(Settings settings) {
    return DocaContext.unavailableReason(settings.get(LIBRARY));
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    return DocaContext.open(context, options(context.settings()));
  }

  static DocaOptions options(Settings settings) {
    // The defaults of BACKENDS and LOCAL open a public port, which a typing mistake must not do.
    Set<String> backends = settings.require(BACKENDS);
    boolean scrape = backends.contains("scrape");
    boolean ipc = backends.contains("ipc");
    return new DocaOptions(
        settings.get(LIBRARY),
        scrape && settings.require(LOCAL) ? "127.0.0.1" : "0.0.0.0",
        scrape ? settings.get(PORT) : List.of(),
        ipc,
        ipc ? settings.get(SOCKETS).map(Path::toAbsolutePath) : Optional.empty());
  }

  private static Set<String> backends(String text) {
    Set<String> backends = new HashSet<>();
    for (String name : Setting.split(text)) {
      if (!name.matches("(?i)scrape|ipc")) {
        throw new IllegalArgumentException("unknown backend " + Text.quote(name));
      }
      backends.add(name.toLowerCase(Locale.ROOT));
    }
    return backends.isEmpty() ? Set.of("scrape") : backends;
  }
}
