package io.weir.engine.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.engine.spark.Cluster.Counts;
import io.weir.testing.Doctor;
import io.weir.testing.Doctor.Finding;
import io.weir.testing.MavenRepository;
import io.weir.testing.Scrape;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The distribution's jar in real Spark. A cluster is dear, so one serves every assertion. */
class SparkIT {
  private static final String BYTES = "agent_peer_bytes_total";
  private static final String OUTCOMES = "agent_peer_outcomes_total";
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  @TempDir Path folder;

  @Test
  void everyClassOfTheJarIsInWeirsOwnPackages() throws IOException {
    Path file = Weir.home().resolve("spark/weir-spark-" + MavenRepository.version() + ".jar");
    try (var jar = new JarFile(file.toFile())) {
      assertThat(jar.stream().map(JarEntry::getName))
          .filteredOn(name -> name.endsWith(".class") || name.matches("META-INF/services/.+"))
          .isNotEmpty()
          .allMatch(name -> name.matches("io/weir/.*|META-INF/services/io\\.weir\\..*"));
    }
  }

  @ParameterizedTest
  @CsvSource({"3.5.10, 2.12, true", "4.3.0, 2.13, false"})
  void countsAsSparkDoesAndNamesAPausedExecutor(String spark, String scala, boolean encrypted)
      throws Exception {
    Path events = Files.createDirectory(folder.resolve("events"));
    try (var receiver = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP);
        var cluster =
            Cluster.start(
                Cluster.install(folder, spark, scala),
                receiver.environment(),
                "spark.executor.extraJavaOptions=-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
                "spark.network.maxRemoteBlockSizeFetchToMem=1m",
                "spark.authenticate=" + encrypted,
                "spark.authenticate.secret=of-this-test",
                "spark.network.crypto.enabled=" + encrypted,
                "spark.weir.exporter=prometheus,otlp",
                "spark.weir.peer.grace=1h",
                "spark.weir.otlp.interval=1h",
                "spark.weir.otlp.headers=x-key=hunter2",
                "spark.weir.webhook.url=http://127.0.0.1:1/hunter2",
                "spark.ui.enabled=true",
                "spark.ui.port=0",
                "spark.eventLog.enabled=true",
                "spark.eventLog.compress=false",
                "spark.eventLog.rolling.enabled=false",
                "spark.eventLog.dir=" + events)) {
      Counts inMemory = cluster.run("small");
      assertThat(inMemory.bytes()).isPositive();
      assertThat(inMemory.bytesToDisk()).isZero();
      assertAgree(cluster, inMemory);
      assertHidesSecrets(cluster.environment());

      Counts onDisk = cluster.run("large");
      assertThat(onDisk.bytesToDisk()).isEqualTo(onDisk.bytes() - inMemory.bytes()).isPositive();
      assertAgree(cluster, onDisk);

      cluster.signal("STOP", 1);
      cluster.begin("small");
      assertDoctorBlamesExecutor1(cluster.urls());
      cluster.signal("CONT", 1);
      assertAgree(cluster, cluster.finish());

      cluster.run("corrupt");
      double all = assertCorruptBlocksAreExecutor1s(cluster);

      // The only export is the one at shutdown.
      assertThat(cluster.stop()).isZero();
      await()
          .atMost(PATIENCE)
          .ignoreExceptions()
          .untilAsserted(() -> assertThat(receiver.scrape().sum(BYTES)).isEqualTo(all));
      assertThat(cluster.log(0)).doesNotContain("Weir records no", "hunter2");
      try (Stream<Path> logs = Files.list(events)) {
        Path log = logs.filter(file -> !file.toString().endsWith(".crc")).findFirst().orElseThrow();
        assertHidesSecrets(Files.readString(log));
      }
    }
  }

  /** Spark's own secret stays hidden too, and Weir's other settings stay in view. */
  private static void assertHidesSecrets(String shown) {
    assertThat(shown)
        .contains("spark.weir.otlp.headers", "prometheus,otlp")
        .doesNotContain("hunter2", "of-this-test");
  }

  private static void assertAgree(Cluster cluster, Counts spark) throws IOException {
    // A block for disk ends just after Spark has been given it.
    await().atMost(PATIENCE).until(() -> sum(scrapes(cluster), "agent_peer_in_flight") == 0);
    List<Scrape> scrapes = scrapes(cluster);
    assertThat(sum(scrapes, BYTES)).isEqualTo((double) spark.bytes());
    assertThat(sum(scrapes, "agent_peer_moved_bytes_total")).isEqualTo((double) spark.bytes());
    assertThat(sum(scrapes, "agent_rx_bytes_total")).isEqualTo((double) spark.bytes());
    assertThat(sum(scrapes, "agent_rx_requests_num_total")).isEqualTo((double) spark.blocks());
    assertThat(sum(scrapes, "agent_errors_total")).isZero();

    Scrape first = scrapes.get(0);
    assertThat(first.labelValues("agent_name")).containsExactly("executor-0");
    assertThat(first.labelValues("peer")).containsExactlyInAnyOrder("executor-1", "executor-2");
    assertThat(first.labelValues("backend")).containsExactly("shuffle");
    assertThat(first.labelValues("app_id")).singleElement().asString().startsWith("app-");
  }

  /** Returns the bytes of all blocks so far, of which Spark counts only those that a task read. */
  private static double assertCorruptBlocksAreExecutor1s(Cluster cluster) throws IOException {
    await().atMost(PATIENCE).until(() -> sum(scrapes(cluster), "agent_peer_in_flight") == 0);
    List<Scrape> scrapes = scrapes(cluster);
    double corrupt =
        sum(scrapes, OUTCOMES, "peer", "executor-1", "cause", "mismatch", "fault", "peer");
    assertThat(corrupt).isPositive().isEqualTo(sum(scrapes, "agent_errors_total"));
    return sum(scrapes, BYTES);
  }

  private static void assertDoctorBlamesExecutor1(List<String> urls) throws Exception {
    for (String url : List.of(urls.get(0), urls.get(2))) {
      await()
          .atMost(PATIENCE)
          .untilAsserted(
              () -> {
                Scrape scrape = Scrape.fetch(URI.create(url));
                assertThat(scrape.sum("agent_peer_longest_wait_micros", "peer", "executor-1"))
                    .isGreaterThan(2e6);
                assertThat(scrape.sum("agent_peer_in_flight"))
                    .isEqualTo(scrape.sum("agent_peer_in_flight", "peer", "executor-1"));
              });
    }
    List<Finding> findings =
        Doctor.findings(
            Stream.concat(urls.stream(), Stream.of("--for", "1s", "--stuck-after", "2s"))
                .toArray(String[]::new));

    assertThat(findings)
        .filteredOn(each -> each.finding().equals("stuck"))
        .singleElement()
        .satisfies(each -> assertThat(each.culprit()).isEqualTo("executor-1"))
        .satisfies(each -> assertThat(each.message()).containsPattern("shuffle_0_\\d+_\\d"));
  }

  private static List<Scrape> scrapes(Cluster cluster) throws IOException {
    List<Scrape> scrapes = new ArrayList<>();
    for (String url : cluster.urls()) {
      scrapes.add(Scrape.fetch(URI.create(url)));
    }
    return scrapes;
  }

  private static double sum(List<Scrape> scrapes, String name, String... labels) {
    return scrapes.stream().mapToDouble(scrape -> scrape.sum(name, labels)).sum();
  }
}
