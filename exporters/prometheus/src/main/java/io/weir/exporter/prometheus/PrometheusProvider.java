package io.weir.exporter.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.BindException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The {@code prometheus} exporter. */
public final class PrometheusProvider implements ExporterProvider.StartsOffline {
  /** Called by {@link java.util.ServiceLoader}. */
  public PrometheusProvider() {}

  @Override
  public String name() {
    return "prometheus";
  }

  @Override
  public String description() {
    return "Serves /metrics for Prometheus to scrape, as text, OpenMetrics or protobuf.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return PrometheusEndpoint.settings();
  }

  @Override
  public Optional<String> unavailableReason(Settings settings) {
    try {
      PrometheusEndpoint.of(settings);
      return Optional.empty();
    } catch (SettingException e) {
      return Optional.ofNullable(e.getMessage());
    }
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    try {
      return SharedServer.join(
          PrometheusEndpoint.of(context.settings()), context.source(), context::warn);
    } catch (BindException e) {
      throw new BindException(
          e.getMessage() + " To serve several processes on one port, use prometheus_mp.");
    }
  }

  /** Returns a snapshot in text format 0.0.4. {@code weir inspect} calls this by name. */
  public String text(Snapshot snapshot) throws IOException {
    var problems = new Problems(PrometheusProvider.class.getPackageName());
    var text = new ByteArrayOutputStream();
    new MetricsPage(snapshot, PageLayout.DEFAULT, Format.TEXT, problems::warn)
        .write(Set.of(), text);
    return text.toString(UTF_8);
  }
}
