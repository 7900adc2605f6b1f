package io.weir.core;

import static io.weir.core.Agents.eventually;
import static io.weir.spi.Direction.TX;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.Metrics;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Snapshot;
import io.weir.testing.Logs;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Exporters, loggers and resolvers are other people's code, and harm only themselves. */
class IsolationTest {
  private final Logger logger = Logger.getLogger(Telemetry.class.getPackageName());

  @AfterEach
  void restoreLogging() {
    logger.setFilter(null);
  }

  @Test
  void exporterWithEndlessWarningsSilencesNoOther() {
    try (Logs logs = Logs.capture();
        Telemetry telemetry = Agents.start()) {
      ExporterContext chatty = contextIn(telemetry);
      for (int i = 0; i < 1000; i++) {
        chatty.warn("Attempt " + i + " failed.");
      }

      contextIn(telemetry).warn("The disk is nearly full.");

      assertThat(logs.warnings())
          .hasSize(22)
          .endsWith(
              "Exporter warner has more warnings, which are not shown.",
              "The disk is nearly full.");
    }
  }

  @Test
  void listOfProblemsSaysWhereItStops() {
    var problems = ExporterHost.newProblems();
    logger.setFilter(record -> false);
    for (int i = 0; i < 1000; i++) {
      problems.warn("Problem " + i);
    }

    assertThat(problems.list()).hasSize(101).last().asString().contains("not shown");
  }

  @Test
  void warningWithNoTextLeavesTheStatusReadable() {
    try (Telemetry telemetry = Agents.start()) {
      contextIn(telemetry).warn(new IOException().getMessage());

      assertThat(telemetry.status().problems()).hasSize(1);
    }
  }

  @Test
  void failureThatCannotDescribeItselfIsNamedByItsClass() {
    var probe = new Probe().onDemand().throwing(new Mute(() -> Integer.parseInt("")));
    try (Telemetry telemetry = Agents.start()) {
      Registration registration = telemetry.addExporter("probe", probe);

      assertThat(telemetry.flush()).isFalse();
      assertThat(registration.status().lastError()).contains(Mute.class.getName());
    }
  }

  @Test
  void exporterResumesAfterTheHeapWasTooFullEvenToReportItsFailure() {
    var reported = new CompletableFuture<Boolean>();
    Runnable allocate =
        () -> {
          reported.complete(true);
          throw new OutOfMemoryError();
        };
    var probe = new Probe().throwing(new Mute(allocate));
    try (Telemetry telemetry = Agents.start("run.interval", "1ms")) {
      telemetry.addExporter("probe", probe);
      reported.join();

      probe.failure = null;
      telemetry.transfer(TX, 5, 0, 0);

      eventually().until(() -> probe.closes.get() > 0 || probe.sum(Metrics.TX_BYTES) == 5);
      assertThat(probe.closes).hasValue(0);
    }
  }

  @Test
  void failureToCloseIsLoggedHoweverRecentTheLastOne() {
    var failing =
        new Exporter() {
          @Override
          public void export(Snapshot snapshot) throws IOException {
            throw new IOException("No answer.");
          }

          @Override
          public void close() throws IOException {
            throw new IOException("The file was left behind.");
          }
        };
    try (Logs logs = Logs.capture();
        Telemetry telemetry = Agents.start()) {
      telemetry.addExporter("failing", failing).close();

      assertThat(logs.warnings())
          .containsSubsequence(
              "Exporter failing failed: The file was left behind.",
              "Exporter failing has not delivered all that it had at its close: No answer.");
    }
  }

  @Test
  void loggerThatThrowsAnErrorFailsNoStart() {
    logger.setFilter(
        record -> {
          throw new StackOverflowError();
        });

    try (Telemetry telemetry = Agents.start("peer.limit", "many")) {
      assertThat(telemetry.status().problems()).singleElement().asString().contains("many");
    }
  }

  @Test
  void loggerThatBlocksTheWatchDelaysNoLastExport() throws Exception {
    var logging = new CompletableFuture<Boolean>();
    var mayLog = new CompletableFuture<Boolean>();
    logger.setFilter(record -> !logging.complete(true) || mayLog.join());
    var probe = new Probe().raw().onDemand();
    Telemetry telemetry = Agents.start("close.timeout", "1h");
    telemetry.addExporter("probe", probe);
    telemetry.transfer(TX, -1, 0, 0);
    logging.get(1, TimeUnit.MINUTES);
    telemetry.transfer(TX, 5, 0, 0);

    var closer = new Thread(telemetry::close);
    closer.start();
    try {
      eventually().until(() -> probe.sum(Metrics.TX_BYTES) == 5);
      assertThat(probe.records).hasSize(1);
    } finally {
      mayLog.complete(true);
      closer.join();
    }
  }

  @Test
  void loggerThatBlocksTheWatchMakesNoMovingTransferLookStuck() throws Exception {
    var logging = new CompletableFuture<Boolean>();
    var mayLog = new CompletableFuture<Boolean>();
    logger.setFilter(record -> !logging.complete(true) || mayLog.join());
    try (Telemetry telemetry = Agents.start()) {
      telemetry.transfer(TX, -1, 0, 0);
      logging.get(1, TimeUnit.MINUTES);
      Transfer stream = telemetry.begin(telemetry.peer("tcp", "a"), TX);
      try {
        eventually().until(() -> longestWait(telemetry) > 100_000);
        long start = System.nanoTime();
        stream.moved(1);

        assertThat(longestWait(telemetry)).isLessThanOrEqualTo((System.nanoTime() - start) / 1000);
      } finally {
        mayLog.complete(true);
      }
    }
  }

  private static long longestWait(Telemetry telemetry) {
    return telemetry.snapshot().sum(Metrics.PEER_LONGEST_WAIT);
  }

  @Test
  void resolverMayMeterItsOwnConnection() throws Exception {
    var agent = new AtomicReference<Telemetry>();
    PeerResolver askingTheRegistry =
        (backend, address) -> {
          agent.get().peer("tcp", "registry:443").close();
          return "pod";
        };
    try (Telemetry telemetry = Agents.builder().peerResolver(askingTheRegistry).start()) {
      agent.set(telemetry);

      CompletableFuture<Peer> peer =
          CompletableFuture.supplyAsync(
              () -> telemetry.peer("tcp", "10.0.0.1:1"),
              task -> RepeatingThread.daemon("connecting", task).start());

      assertThat(peer.get(1, TimeUnit.MINUTES).name()).isEqualTo("pod");
    }
  }

  @Test
  void nullIsRefusedWhereItIsGivenAndNotInEveryLaterSnapshot() {
    assertThatNullPointerException().isThrownBy(() -> Agents.builder().clock(null));
    assertThatNullPointerException().isThrownBy(() -> Agents.builder().peerResolver(null));
    try (Telemetry telemetry = Agents.start()) {
      assertThatNullPointerException().isThrownBy(() -> telemetry.addExporter(null, new Probe()));

      assertThat(telemetry.snapshot().points(Metrics.EXPORTER_UP)).isEmpty();
    }
  }

  private static ExporterContext contextIn(Telemetry telemetry) {
    var given = new CompletableFuture<ExporterContext>();
    telemetry.addExporter(
        Providers.of(
            "warner",
            context -> {
              given.complete(context);
              return new Probe().onDemand();
            }));
    return given.join();
  }

  /** A failure whose message has to be worked out. */
  private static final class Mute extends Exception {
    private static final long serialVersionUID = 1;

    private final transient Runnable work;

    Mute(Runnable work) {
      this.work = work;
    }

    @Override
    public String getMessage() {
      work.run();
      return "";
    }
  }
}
