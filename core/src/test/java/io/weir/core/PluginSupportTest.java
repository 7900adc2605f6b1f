package io.weir.core;

import static io.weir.core.Agents.eventually;
import static io.weir.spi.Descriptor.Kind.COUNTER;
import static io.weir.spi.Descriptor.Kind.GAUGE;
import static io.weir.spi.Descriptor.Kind.HISTOGRAM;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.weir.spi.Descriptor;
import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Unit;
import io.weir.testing.Logs;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.ConnectException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the host does for the author of a plugin: retries, secrets and metrics of its own. */
class PluginSupportTest {
  private static final Setting<URI> URL =
      Setting.of("pager.url", "a URL", "", "The pager.", URI::create).secret();
  private static final Descriptor PAGES =
      Descriptor.of(COUNTER, "weir_exporter_pages_total", Unit.NONE, "Pages sent.");

  private final Probe probe = new Probe();
  private final AtomicInteger tries = new AtomicInteger();
  private volatile Exception outage = new ConnectException("refused");

  @Test
  void createIsTriedAgainUntilTheBackendIsBack() {
    try (Logs logs = Logs.capture();
        Telemetry agent = Agents.start()) {
      Registration pager = agent.addExporter(flaky());
      agent.transfer(TX, 7, 0, 0);
      eventually().until(() -> tries.get() >= 2);
      assertThat(pager.status().state()).isEqualTo(ExporterStatus.State.FAILING);
      assertThat(agent.flush()).isFalse();
      outage = null;

      eventually().until(() -> probe.sum(Metrics.TX_BYTES) == 7);
      assertThat(agent.status().problems()).isEmpty();
      assertThat(logs.warnings())
          .containsExactly("Exporter pager cannot start yet, and keeps trying: refused");
    }
  }

  @Test
  void closeTriesOnceMoreAndDeliversTheFinalTotals() {
    try (Telemetry agent = Agents.start()) {
      agent.addExporter(flaky());
      agent.transfer(TX, 7, 0, 0);
      outage = null;
    }
    assertThat(probe.sum(Metrics.TX_BYTES)).isEqualTo(7);
    assertThat(probe.closes).hasValue(1);
  }

  @Test
  void closeEndsTheTries() {
    try (Telemetry agent = Agents.start()) {
      agent.addExporter(flaky());
    }
    assertThat(Thread.getAllStackTraces().keySet())
        .noneMatch(thread -> thread.getName().equals("weir-exporter-pager"));
  }

  @Test
  void removedExporterIsNoLongerSaidToKeepTrying() {
    try (Telemetry agent = Agents.start()) {
      Registration pager = agent.addExporter(flaky());
      assertThat(agent.status().problems()).singleElement().asString().contains("keeps trying");

      pager.close();

      assertThat(agent.status().problems()).isEmpty();
    }
  }

  @Test
  void failureThatPassesWhileAnotherExporterIsStartingLeavesNoProblem(@TempDir Path classes)
      throws IOException {
    Path services = Files.createDirectories(classes.resolve("META-INF/services"));
    Files.write(
        services.resolve(ExporterProvider.class.getName()),
        List.of(Slow.class.getName(), Second.class.getName()));

    try (var loader = new URLClassLoader(new URL[] {classes.toUri().toURL()});
        Telemetry agent =
            Agents.builder("exporter", "slow,second")
                .configuration(Agents.environment().withClassLoader(loader))
                .start()) {
      assertThat(agent.status().exporters())
          .map(ExporterStatus::state)
          .containsExactly(ExporterStatus.State.RUNNING, ExporterStatus.State.RUNNING);
      assertThat(agent.status().problems()).isEmpty();
    }
  }

  /** Starts only once another exporter is up. */
  public static final class Slow extends Providers.Named {
    @Override
    public Exporter create(ExporterContext context) {
      eventually().until(() -> context.source().snapshot().sum(Metrics.EXPORTER_UP) == 1);
      return new Probe();
    }
  }

  /** Starts at its second try. */
  public static final class Second extends Providers.Named {
    private boolean hasTried;

    @Override
    public Exporter create(ExporterContext context) throws IOException {
      if (!hasTried) {
        hasTried = true;
        throw new ConnectException("refused");
      }
      return new Probe();
    }
  }

  @Test
  void badSettingIsNotTriedAgain() {
    outage = new SettingException("Set pager.url.");
    try (Telemetry agent = Agents.start()) {
      assertThat(agent.addExporter(flaky()).status().state())
          .isEqualTo(ExporterStatus.State.FAILED);
    }
    assertThat(tries).hasValue(1);
  }

  @Test
  void refusalOfASecretShowsNoneOfIt() {
    assertThatThrownBy(() -> URL.parse("https://pager/hunter2 x", "WEIR_PAGER_URL"))
        .hasMessage("Invalid value \"***\" for pager.url in WEIR_PAGER_URL. Expected a URL.")
        .hasNoCause();
  }

  @Test
  void secretThatAnExporterRepeatsIsHidden() {
    try (Logs logs = Logs.capture();
        Telemetry agent = Agents.start("pager.url", " 'https://pager/hunter2' ")) {
      agent.addExporter(
          Providers.of(
              "early",
              context -> {
                throw new IOException("No answer from " + context.settings().get(URL));
              }));
      agent.addExporter(
          Providers.of(
              "late",
              context -> {
                URI url = context.settings().require(URL);
                context.warn(url + " is slow.");
                return probe.throwing(new IOException("No answer from " + url));
              }));
      agent.flush();

      assertThat(List.of(logs.messages(), agent.status(), agent.status().problems()).toString())
          .contains("No answer from ***", "*** is slow.")
          .doesNotContain("hunter2");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"bad-hunter2", "old-hunter2"})
  void secretIsHiddenInWhatAStrictStartThrows(String key) {
    var trace = new StringWriter();
    catchThrowable(() -> Agents.start("exporter", "broken", "broken.key", key, "strict", "yes"))
        .printStackTrace(new PrintWriter(trace));

    assertThat(trace.toString()).contains("The key ***").doesNotContain("hunter2");
  }

  @Test
  void ownMetricReachesEveryExporterAndMakesNoSecondAgent() {
    try (Telemetry agent = Agents.start()) {
      int agents = agent.snapshot().agents().size();
      ExporterContext context = contextOf(agent);
      context.report(PAGES, 2);
      context.report(PAGES, 3);

      assertThat(agent.snapshot().sum(PAGES, Labels.of(Labels.EXPORTER, "pager"))).isEqualTo(3);
      assertThat(agent.snapshot().agents()).hasSize(agents);
    }
  }

  @Test
  void ownMetricThatWouldSpoilASnapshotIsRefused() {
    try (Telemetry agent = Agents.start()) {
      ExporterContext context = contextOf(agent);
      context.report(PAGES, 1);

      for (Descriptor bad :
          List.of(
              Metrics.TX_BYTES,
              Descriptor.of(GAUGE, Metrics.EXPORTER_UP.name(), Unit.NONE, "Taken."),
              Descriptor.of(GAUGE, "weir_exporter_pages", Unit.NONE, "Beside its counter."),
              Descriptor.of(GAUGE, "weir_exporter_queue", Unit.NONE, "Labelled.", "queue"),
              Descriptor.of(HISTOGRAM, "weir_exporter_wait", Unit.NONE, "No single value."))) {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> context.report(bad, 1))
            .withMessageContaining(bad.name());
      }
    }
  }

  private ExporterContext contextOf(Telemetry agent) {
    var given = new AtomicReference<ExporterContext>();
    agent.addExporter(
        Providers.of(
            "pager",
            context -> {
              given.set(context);
              return probe;
            }));
    return given.get();
  }

  private ExporterProvider flaky() {
    return Providers.of(
        "pager",
        context -> {
          tries.incrementAndGet();
          Exception failure = outage;
          if (failure != null) {
            throw failure;
          }
          return probe;
        });
  }
}
