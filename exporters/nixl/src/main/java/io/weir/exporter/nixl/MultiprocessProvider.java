package io.weir.exporter.nixl;

import static io.weir.nixl.store.StoreSettings.MULTIPROC_DIR;
import static io.weir.nixl.store.StoreSettings.RANK_ENV;
import static io.weir.nixl.store.StoreSettings.STALE_TTL;

import io.weir.core.CoreSettings;
import io.weir.exporter.prometheus.PrometheusEndpoint;
import io.weir.jna.Flock;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Labels;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Provides the {@code prometheus_mp} exporter. Each agent keeps its totals in a file of a shared
 * folder, and whichever holds the port's lock serves them all. NIXL's ranks can take either part.
 */
public final class MultiprocessProvider implements ExporterProvider.StartsOffline {
  private static final List<String> STORED_LABELS =
      List.of(Labels.AGENT_NAME, Labels.HOSTNAME, Labels.AGENT_INSTANCE, Labels.LOCAL_RANK);

  /** For {@link java.util.ServiceLoader}. */
  public MultiprocessProvider() {}

  @Override
  public String name() {
    return "prometheus_mp";
  }

  @Override
  public String description() {
    return "Serves the agents of many processes, Java and NIXL alike, on one Prometheus port.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    var settings = new ArrayList<Setting<?>>(List.of(MULTIPROC_DIR, STALE_TTL, RANK_ENV));
    settings.addAll(PrometheusEndpoint.settings());
    return List.copyOf(settings);
  }

  @Override
  public Optional<String> unavailableReason(Settings settings) {
    return Flock.unavailableReason();
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    Settings settings = context.settings();
    if (context.agentName().isEmpty()) {
      throw new SettingException(
          "prometheus_mp stores a Java agent's totals. The collector already puts every rank on"
              + " one port: choose prometheus.");
    }
    Optional<Path> folder = settings.get(MULTIPROC_DIR);
    if (folder.isEmpty()) {
      throw new SettingException(
          "prometheus_mp needs a folder that all ranks share. Set multiproc.dir"
              + " (WEIR_MULTIPROC_DIR or NIXL_TELEMETRY_MULTIPROC_DIR).");
    }
    if (Flock.unavailableReason().isPresent()) {
      throw new IOException(Flock.unavailableReason().get());
    }
    if (settings.get(CoreSettings.EXPORTER).stream().anyMatch("prometheus"::equalsIgnoreCase)) {
      context.warn(
          "prometheus and prometheus_mp both serve prometheus.port, so this agent may be counted"
              + " twice or hide the other ranks. Take prometheus out of the exporter setting.");
    }
    return new RankExporter(context, folder.get(), labels(context));
  }

  private static Labels labels(ExporterContext context) {
    Labels labels = context.labels();
    for (int i = 0; i < labels.size(); i++) {
      if (!STORED_LABELS.contains(labels.name(i))) {
        context.warn(
            "prometheus_mp leaves out the label "
                + labels.name(i)
                + ", for which NIXL's store has no room. Add it in the scrape configuration.");
      }
    }
    return rank(context.settings())
        .map(rank -> labels.with(Labels.LOCAL_RANK, rank))
        .orElse(labels);
  }

  private static Optional<String> rank(Settings settings) {
    String variable = settings.get(RANK_ENV);
    // To us an empty value is an unset one, but NIXL's users turn the label off with it.
    boolean emptied =
        variable.equals(RANK_ENV.defaultValue())
            && "".equals(settings.environment().get("NIXL_TELEMETRY_RANK_ENV"));
    return emptied || variable.equalsIgnoreCase("none")
        ? Optional.empty()
        : Optional.ofNullable(settings.environment().get(variable)).map(Setting::clean);
  }
}
