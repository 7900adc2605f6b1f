package io.weir.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.testing.Child;
import io.weir.testing.MavenRepository;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The starter in the executable jar of a web application, configured as the manual says. */
class StarterIT {
  private final HttpClient client = HttpClient.newHttpClient();

  @TempDir Path folder;
  private String port;

  @ParameterizedTest
  @ValueSource(strings = {"3.5.16", "4.2.0"})
  void servesMetersAndHealthAndCountsARequestThatOutlivesSigterm(String boot) throws Exception {
    Path project = build(boot);
    try (Child application = Child.start(command(project))) {
      port = application.awaitOutput("Tomcat started on port (\\d+)").group(1);
      application.awaitOutput("Started Application");
      assertThat(application.out()).contains("(v" + boot + ")");
      letOneDownloadEnd(application);
      assertThat(get("/download").get()).isEqualTo("downloaded");

      String health = get("/actuator/health/weir").get();
      assertThat(health).contains("\"status\":\"UP\"", "log running", "absent failed");
      assertThat(get("/actuator/health").get()).doesNotContain("\"status\":\"DOWN\"");
      URI url = URI.create(first("prometheus running at ([^\"]+)", health));
      assertThat(
              Scrape.fetch(url)
                  .value("agent_rx_bytes_total", "agent_name", "gateway", "zone", "east"))
          .isEqualTo(4096);
      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(
              () ->
                  assertThat(get("/actuator/metrics/agent.rx.bytes").get())
                      .contains("\"value\":4096.0"));

      CompletableFuture<String> last = get("/download");
      application.awaitOutput("(?s)downloading.*downloading");
      // Process.destroy would also close its input.
      application.process().toHandle().destroy();
      application.awaitOutput("Commencing graceful shutdown");
      assertThat(Scrape.fetch(url).sum("agent_peer_in_flight")).isEqualTo(1);
      letOneDownloadEnd(application);

      assertThat(last.get()).isEqualTo("downloaded");
      application.awaitExit();
      assertThat(Files.readAllLines(project.resolve("events.jsonl")))
          .hasSize(2)
          .allMatch(line -> line.contains("\"agent_rx_bytes\":4096"));
    }
  }

  private Path build(String boot) throws Exception {
    Path project =
        Shell.copySources(
            Project.file("it-tests/src/test/projects/starter"), folder.resolve("starter"));
    String page = Files.readString(Project.file("docs/engines.md"));
    Files.writeString(
        project.resolve("application.yaml"),
        first("(?s)# Spring Boot\n.*?```yaml\n(.*?)```", page));
    MavenRepository.withWeir(folder.resolve("repository"))
        .mvn(
            project,
            "package",
            "-Dboot.version=" + boot,
            "-Dweir.version=" + MavenRepository.version());
    return project;
  }

  private static ProcessBuilder command(Path project) {
    ProcessBuilder command =
        Child.command(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-jar",
            "target/starter-1.jar",
            "--server.address=127.0.0.1",
            "--server.port=0",
            "--spring.lifecycle.timeout-per-shutdown-phase=3m",
            "--management.endpoints.web.exposure.include=health,metrics",
            "--management.endpoint.health.show-details=always",
            "--management.health.diskspace.enabled=false",
            "--weir.exporter=prometheus,log,absent",
            "--weir.prometheus.local=yes",
            "--weir.log.events=events.jsonl");
    command.environment().put("WEIR_PROMETHEUS_PORT", "0");
    return command.directory(project.toFile());
  }

  private static void letOneDownloadEnd(Child application) throws Exception {
    application.process().getOutputStream().write(0);
    application.process().getOutputStream().flush();
  }

  private CompletableFuture<String> get(String path) {
    var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
    return client
        .sendAsync(
            request.timeout(Duration.ofMinutes(3)).build(), HttpResponse.BodyHandlers.ofString())
        .thenApply(HttpResponse::body);
  }

  private static String first(String regex, String text) {
    assertThat(text).containsPattern(regex);
    return Pattern.compile(regex).matcher(text).results().findFirst().orElseThrow().group(1);
  }
}
