package io.weir.exporter.doca;

import io.weir.jna.DocaOptions;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Text;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** The exporter's settings. All but the library are NIXL's. */
final class DocaSettings {
  private enum Backend {
    SCRAPE,
    IPC
  }

  private static final Setting<Set<Backend>> BACKENDS =
      Setting.of(
          "doca.backends",
          "scrape, ipc or both, separated by a comma",
          "scrape",
          "Where DOCA delivers: scrape for its own Prometheus endpoint, ipc for the DOCA"
              + " Telemetry Service, or both.",
          DocaSettings::backends);
  private static final Setting<List<Integer>> PORT =
      Setting.ports("doca.prometheus.port", 9091, "The port of DOCA's Prometheus endpoint.");
  private static final Setting<Boolean> LOCAL =
      Setting.bool(
          "doca.prometheus.local", false, "Serve on 127.0.0.1 instead of on every interface.");
  private static final Setting<Optional<Path>> SOCKETS =
      Setting.path(
          "doca.ipc.sockets.dir",
          "The folder of the DOCA Telemetry Service's sockets, if it is not the usual one.");
  static final Setting<Optional<Path>> LIBRARY =
      Setting.path(
          "doca.library",
          "The DOCA Telemetry Exporter library or its folder, if it is not in a usual place.");

  static final List<Setting<?>> ALL = List.of(BACKENDS, PORT, LOCAL, SOCKETS, LIBRARY);

  private DocaSettings() {}

  static DocaOptions options(Settings settings) {
    // The defaults of these two open a public port, which a typing mistake must not do.
    Set<Backend> backends = settings.require(BACKENDS);
    DocaOptions options = DocaOptions.of(settings.get(LIBRARY));
    if (backends.contains(Backend.SCRAPE)) {
      String host = settings.require(LOCAL) ? "127.0.0.1" : "0.0.0.0";
      options = options.withScrape(host, settings.get(PORT));
    }
    return backends.contains(Backend.IPC) ? options.withIpc(settings.get(SOCKETS)) : options;
  }

  private static Set<Backend> backends(String text) {
    Set<Backend> backends = EnumSet.noneOf(Backend.class);
    for (String name : Setting.split(text)) {
      backends.add(
          switch (name.toLowerCase(Locale.ROOT)) {
            case "scrape" -> Backend.SCRAPE;
            case "ipc" -> Backend.IPC;
            default -> throw new IllegalArgumentException("unknown backend " + Text.quote(name));
          });
    }
    return backends.isEmpty() ? Set.of(Backend.SCRAPE) : backends;
  }
}
