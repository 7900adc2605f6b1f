package io.weir.it.collect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.jna.Flock;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.testing.Captures;
import io.weir.testing.Child;
import io.weir.testing.NixlAgent;
import io.weir.testing.Scrape;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged {@code weir collect}, as an operator runs it. */
final class CollectIT {
  private static final String SENT = "agent_tx_bytes_total";
  private static final String FILES = "weir_collector_files";

  @TempDir Path folder;

  static ProcessBuilder collect(String... arguments) {
    ProcessBuilder command = Weir.command("collect", "--local", "--port", "0");
    command.command().addAll(List.of(arguments));
    return command;
  }

  static int port(Child collector) {
    return Integer.parseInt(collector.awaitOutput("Collecting .* at http.*:(\\d+)/").group(1));
  }

  @Test
  void servesWhatNixlReadFromEveryCaptureAndRefusesAnUnknownVersion() throws Exception {
    ProcessBuilder command = collect("--set", "mp.stale.ttl=inf");
    for (String capture : Captures.readable()) {
      Captures.copy(capture, Files.createDirectory(folder.resolve(capture)));
      command.command().add(folder.resolve(capture).toString());
    }
    Path refused = Captures.copy("ring-v4-empty", folder.resolve("ring-v2")).get(0);
    byte[] bytes = Files.readAllBytes(refused);
    bytes[16] = 6;
    Files.write(refused, bytes);

    try (Child collector = Child.start(command)) {
      Scrape all = Scrape.fetch(port(collector));

      for (String capture : Captures.readable()) {
        Labels own = Labels.of(Labels.FOLDER, folder.resolve(capture).toString());
        Scrape part = all.filter(series -> series.labels().containsAll(own));
        assertThat(Captures.comparable(part.without(Labels.FOLDER), capture))
            .as(capture)
            .isEqualTo(Captures.expected(capture));
      }
      collector.awaitOutput(refused.getFileName() + ": it has ring version 6");
      assertThat(Scrape.fetch(port(collector)).value("weir_problems")).isPositive();
    }
  }

  @Test
  void underDynamosDefaultsItServesNoFilesSaysWhatToSetAndPicksThemUp() throws Exception {
    Path rings = folder.resolve("rings");
    Path toml =
        Files.writeString(
            folder.resolve("nixl.toml"), "\ufeffNIXL_TELEMETRY_DIR = '" + rings + "'\r\n");
    ProcessBuilder command = collect();
    command
        .environment()
        .putAll(
            Map.of(
                "NIXL_CONFIG_FILE", toml.toString(),
                "NIXL_TELEMETRY_ENABLE", "n",
                "NIXL_TELEMETRY_EXPORTER", "prometheus",
                "NIXL_TELEMETRY_PROMETHEUS_PORT", "19090",
                "NIXL_TELEMETRY_RUN_INTERVAL", "0"));

    try (Child collector = Child.start(command)) {
      int port = port(collector);
      assertThat(Scrape.fetch(port).values(FILES)).containsOnly(0.0);
      assertThat(collector.err())
          .contains("waiting for " + rings, "NIXL_TELEMETRY_DIR=" + rings)
          .contains("NIXL_TELEMETRY_ENABLE is \"n\"", "NIXL_TELEMETRY_EXPORTER is \"prometheus\"");

      NixlAgent.start(Files.createDirectory(rings).resolve("a"), 16).send(7);

      assertThat(Scrape.fetch(port).value(SENT, "agent_name", "a")).isEqualTo(7);
      try (Child second = Child.start(collect(rings.toString()))) {
        assertThat(second.awaitExit()).isEqualTo(1);
        assertThat(second.err()).contains("another collector has it").hasLineCount(1);
      }
    }
  }

  @Test
  void sigtermSendsALastExportAndTheEnginesExporterIsNotOurs() throws Exception {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    try (var receiver = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP)) {
      ProcessBuilder command = collect();
      command.environment().putAll(receiver.environment());
      command
          .environment()
          .putAll(
              Map.of(
                  "OTEL_METRIC_EXPORT_INTERVAL", "3600000",
                  "WEIR_EXPORTER", "otlp",
                  "WEIR_CLOSE_TIMEOUT", "2m",
                  "NIXL_TELEMETRY_EXPORTER", "BUFFER",
                  "NIXL_TELEMETRY_DIR", folder.toString()));
      try (Child collector = Child.start(command)) {
        collector.awaitOutput("Collecting .* for otlp");
        agent.send(7);

        collector.process().destroy();
        collector.awaitExit();

        assertThat(receiver.scrape().value(SENT)).as("%s", collector).isEqualTo(7);
      }
    }
    assertThat(folder.toFile().list()).containsExactly("a");
  }

  @Test
  void collectorThatCannotExportConsumesNothingAndWritesNothing() throws Exception {
    var agent = NixlAgent.start(folder.resolve("a"), 16);
    agent.send(7);
    String dir = folder.toString();

    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Child clash = Child.start(collect(dir, "--port", "" + taken.getLocalPort()))) {
      assertThat(clash.awaitExit()).isEqualTo(1);
      assertThat(clash.err()).contains("" + taken.getLocalPort());
    }
    for (String writer : List.of("buffer", "prometheus_mp")) {
      ProcessBuilder command =
          collect("--exporter", writer, "--set", "dir=" + dir, "--set", "multiproc.dir=" + dir);
      try (Child refused = Child.start(command)) {
        assertThat(refused.awaitExit()).as("%s", refused).isIn(1, 2);
        assertThat(refused.err()).contains(writer).hasLineCount(1);
      }
    }

    assertThat(agent.unread()).isEqualTo(4);
    assertThat(folder.toFile().list()).containsExactly("a");
  }

  @Test
  void readOnlyRingCanBeInspectedAndCollectNamesTheRemedy() throws Exception {
    Path ring = folder.resolve("a");
    NixlAgent.start(ring, 16).send(7);
    Files.setPosixFilePermissions(ring, PosixFilePermissions.fromString("r--r--r--"));

    ProcessBuilder inspect = Weir.command("inspect", "--format=prometheus", ring.toString());
    try (Child inspector = Child.start(bindToPermissions(inspect, ring))) {
      assertThat(inspector.awaitExit()).as("%s", inspector).isZero();
      assertThat(Scrape.parse(inspector.out()).value(SENT)).isEqualTo(7);
    }
    try (Child collector = Child.start(bindToPermissions(collect(folder.toString()), ring))) {
      int port = port(collector);
      collector.awaitOutput("cannot be written.*Run the collector as the engine's user");
      assertThat(Scrape.fetch(port).value(FILES, "state", "read_only")).isEqualTo(1);
      assertThat(collector.err()).doesNotContain("ring or store so far");

      Files.setPosixFilePermissions(ring, PosixFilePermissions.fromString("rw-r--r--"));

      await().atMost(Duration.ofMinutes(1)).until(() -> Scrape.fetch(port).sum(SENT) == 7);
    }
  }

  @Test
  void withFewDescriptorsAndNoTempFolderItServesLocksAndNamesTheRemedy() throws Exception {
    ProcessBuilder command = collect("--set", "collect.grace=0", folder.toString());
    command.command().addAll(0, List.of("sh", "-c", "ulimit -n 256 && exec \"$@\"", "sh"));
    command
        .environment()
        .put("WEIR_JAVA_OPTS", "-Djna.tmpdir=/dev/null/x -Djava.io.tmpdir=/dev/null/x");

    try (Child collector = Child.start(command)) {
      int port = port(collector);
      assertThat(Flock.isHeld(folder)).as("%s", collector).isTrue();
      for (int i = 0; i < 300; i++) {
        NixlAgent.start(folder.resolve("a" + i), 16).send(1);
      }

      collector.awaitOutput("Raise the limit of 256 open files");
      Map<Labels, Double> sent = new HashMap<>();
      await()
          .atMost(Duration.ofMinutes(2))
          .until(
              () -> {
                Scrape.fetch(port)
                    .only(List.of(Metrics.TX_BYTES))
                    .samples()
                    .forEach((series, value) -> sent.merge(series.labels(), value, Math::max));
                return sent.values().stream().filter(value -> value == 1).count() == 300;
              });
    }
  }

  /** Root ignores a file's mode unless it gives that privilege up. */
  private static ProcessBuilder bindToPermissions(ProcessBuilder command, Path readOnly) {
    if (Files.isWritable(readOnly)) {
      String setpriv = Tool.SETPRIV.require().toString();
      command
          .command()
          .addAll(0, List.of(setpriv, "--bounding-set=-dac_override", "--inh-caps=-dac_override"));
    }
    return command;
  }
}
