package io.weir.it.collect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.jna.Flock;
import io.weir.testing.Child;
import io.weir.testing.Doctor;
import io.weir.testing.PrivateMount;
import io.weir.testing.Scrape;
import io.weir.testing.TapWriter;
import io.weir.testing.Weir;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import io.weir.wire.history.Incident;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The packaged collector keeps the history of an agent whose transfer is stuck. */
final class HistoryIT {
  @TempDir Path taps;
  @TempDir Path folder;

  @AutoClose Flock alive;

  private TapWriter decode;
  private int transfer;

  @BeforeEach
  void startAgent() throws IOException {
    decode = TapWriter.start(taps, "decode", ProcessHandle.current().pid());
    long link = decode.link(1, "UCX", "prefill");
    long now = TapWriter.clock();
    transfer = decode.open(link, now - 20_000_000, now, "req-42".getBytes(UTF_8));
    alive = Flock.tryLock(decode.path()).orElseThrow();
  }

  @ParameterizedTest
  @CsvSource({"trusted, true", "none, false"})
  void incidentOutlivesAKilledCollectorAndHasIdsOnlyIfAllowed(String ids, boolean shown)
      throws Exception {
    try (Child collector = collect(folder, "--set=transfer.ids=" + ids)) {
      CollectIT.port(collector);
      pollUntil(() -> hasStuck(folder));
    }

    try (Child doctor = Child.start(Weir.command("doctor", folder.toString()))) {
      assertThat(doctor.awaitExit()).isEqualTo(3);
      assertThat(doctor.out())
          .startsWith("STUCK ")
          .contains("was still open", "It hurt at least 1 transfer");
      assertThat(doctor.out().contains("(req-42)")).isEqualTo(shown);
    }
    String log = Files.readString(HistoryFolder.files(folder, HistoryFolder.LOG).get(0));
    Incident stuck = History.read(List.of(folder), Instant.EPOCH).incidents().get(0);
    assertThat(log.contains("req-42")).isEqualTo(shown);
    assertThat(stuck.snapshot().orElseThrow().transfers().get(0).id().isPresent()).isEqualTo(shown);
    assertThat(Incident.json(List.of(stuck.withoutTransferIds()))).doesNotContain("req-42");
  }

  @Test
  void readOnlyDiskIsSaidOnceAndHarmsNothing() throws Exception {
    try (var disk = PrivateMount.at(folder, "ro");
        Child collector = collect(disk.path().resolve("weir"))) {
      int port = CollectIT.port(collector);
      pollUntil(() -> Scrape.fetch(port).sum("weir_exporter_failures_total") > 1);
      assertThat(Scrape.fetch(port).labelValues("agent_name")).contains("decode");
      collector.process().destroy();
      collector.awaitExit();

      assertThat(collector.err())
          .containsOnlyOnce("Read-only file system")
          .contains("set history.dir");
    }
  }

  @Test
  void fullDiskIsSaidOnceAndTheIncidentArrivesWhenThereIsRoom() throws Exception {
    try (var disk = PrivateMount.at(folder, "size=64k")) {
      Path filler = Files.write(disk.path().resolve("filler"), new byte[64 << 10]);
      Path history = disk.path().resolve("weir");
      try (Child collector = collect(history)) {
        int port = CollectIT.port(collector);
        pollUntil(() -> Scrape.fetch(port).sum("weir_exporter_failures_total") > 1);
        assertThat(history).isEmptyDirectory();

        Files.delete(filler);
        pollUntil(() -> hasStuck(history));

        assertThat(collector.err()).containsOnlyOnce("No space left on device");
        assertThat(Doctor.findings(history.toString()))
            .map(Doctor.Finding::headline)
            .containsExactly("stuck prefill");
      }
    }
  }

  private Child collect(Path history, String... options) throws IOException {
    ProcessBuilder command =
        CollectIT.collect(
            "--exporter=prometheus,history", "--set=findings.stuck.after=1s", taps.toString());
    command.command().addAll(List.of(options));
    command.environment().put("WEIR_HISTORY_DIR", history.toString());
    return Child.start(command);
  }

  private static boolean hasStuck(Path history) throws IOException {
    return History.read(List.of(history), Instant.EPOCH).incidents().stream()
        .anyMatch(it -> it.finding().culprit().equals("prefill") && !it.transfers().isEmpty());
  }

  private void pollUntil(Callable<Boolean> condition) {
    await()
        .atMost(Duration.ofMinutes(2))
        .until(
            () -> {
              // The engine goes on polling: these are its last answer and its last call.
              decode.set(transfer + 32, TapWriter.clock()).set(112, TapWriter.clock());
              return condition.call();
            });
  }
}
