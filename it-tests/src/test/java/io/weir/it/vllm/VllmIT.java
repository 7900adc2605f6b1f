package io.weir.it.vllm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.it.Packages;
import io.weir.it.vllm.VllmFleet.Answer;
import io.weir.it.vllm.VllmFleet.Engine;
import io.weir.spi.Agent;
import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.Doctor;
import io.weir.testing.Doctor.Finding;
import io.weir.testing.Manual;
import io.weir.testing.OtelCollector;
import io.weir.testing.Scrape;
import io.weir.testing.Tool;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.wire.history.History;
import io.weir.wire.history.HistoryFolder;
import io.weir.wire.history.Incident;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** {@code weir run}, with no options, in front of real vLLM. The faults get worse as they go. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class VllmIT {
  private static final String KEY = "sk-" + UUID.randomUUID();
  private static final Map<String, String> CAPITALS =
      Map.of("France", "Paris", "Italy", "Rome", "Japan", "Tokyo", "Germany", "Berlin");

  @TempDir private static Path folder;

  @AutoClose private VllmFleet fleet;
  @AutoClose private OtelCollector collector;
  @AutoClose private OtlpReceiver backend;

  /** What the history must tell once everything has exited. */
  private record Death(String worker, long pid, Instant killed, List<Answer> hurt) {}

  private Death death;

  @BeforeAll
  void start() throws IOException {
    fleet = VllmFleet.start(folder, "--api-key=" + KEY);
  }

  @Test
  @Order(1)
  void answersAreRightAndTransfersAndBytesEqualVllmsOwn() throws IOException {
    assertRight(fleet.send(8), 8);
    assertRight(fleet.tell("hold 4", "release").answers(), 4);

    Engine decode = fleet.decode();
    eventually().until(() -> decode.own("nixl_bytes_transferred_count") == 12);
    assertCountsAgree(decode);
    System.out.printf("12 transfers, %.0f bytes%n", decode.own("nixl_bytes_transferred_sum"));
  }

  @Test
  @Order(2)
  void apiKeyGuardsVllmAndIsInNoOutputOrFileOfWeirs() throws Exception {
    assertThat(complete("wrong").statusCode()).isEqualTo(401);
    assertThat(complete(KEY).body()).contains("Madrid");

    for (Engine engine : List.of(fleet.prefill(), fleet.decode())) {
      assertThat(read(Path.of("/proc/" + engine.pid("server"), "cmdline"))).contains(KEY);
      String agent = agentName(engine);
      assertThat(read(engine.weir())).contains(agent).doesNotContain(KEY);
      assertThat(read(engine.weir().resolve("/transfers"))).doesNotContain(KEY);
      assertThat(read(Path.of(engine.stderr()))).contains("weir: ").doesNotContain(KEY);
      assertThat(weir("top", "--once", engine.weir().toString())).doesNotContain(KEY);
      assertThat(weir("inspect", "--format=json", engine.taps()))
          .contains(agent)
          .doesNotContain(KEY);
      try (Stream<Path> files = Files.walk(Path.of(engine.taps()))) {
        assertThat(files.filter(Files::isRegularFile))
            .anyMatch(file -> file.toString().endsWith(".tap"))
            .allSatisfy(file -> assertThat(read(file).contains(KEY)).as("%s", file).isFalse());
      }
    }
  }

  @Test
  @Order(3)
  void everySocketListensOnLoopback() throws IOException {
    assertThat(Listeners.of(fleet.process().toHandle()))
        .allMatch(address -> address.getAddress().isLoopbackAddress())
        .extracting(address -> address.getPort())
        .contains(
            fleet.router().getPort(),
            fleet.prefill().vllm().getPort(),
            fleet.prefill().weir().getPort(),
            fleet.decode().weir().getPort());
  }

  @Test
  @Order(4)
  void healthyFleetHasNoFindingAndItsLoadingWasNoWarning() throws Exception {
    assertThat(weir("doctor", both())).contains("No finding in 5 s, among 2 agents", "It saw");

    for (Engine engine : List.of(fleet.prefill(), fleet.decode())) {
      assertThat(Scrape.fetch(engine.weir()).sum(Metrics.ENGINE_UP.name())).isOne();
      assertThat(warnings(engine)).isEmpty();
    }
  }

  @Test
  @Order(5)
  void topShowsTitlesAndTheReadsThatThePrefillServed() throws Exception {
    String prefill = ":" + fleet.prefill().pid("worker") + " VLLM::Worker ";
    String decode = ":" + fleet.decode().pid("worker") + " VLLM::Worker ";
    String reads = " " + (long) fleet.decode().own("nixl_bytes_transferred_count");

    assertThat(weir("top", both()).lines())
        .anyMatch(line -> line.endsWith("SERVED"))
        .anyMatch(line -> line.matches("\\S+" + prefill + ".*" + reads))
        .anyMatch(line -> line.matches("  \\S+" + decode + ".*" + reads));
  }

  @Test
  @Order(6)
  void doctorNamesAStoppedEngineCore() throws IOException {
    Engine prefill = fleet.prefill();
    String stopped = "stopped " + agentName(prefill);

    List<Finding> findings;
    try {
      fleet.tell("pause prefill core");
      findings = awaitOnly(both(), stopped);
    } finally {
      fleet.tell("resume prefill core");
    }

    assertThat(findings.get(0).message()).contains("EngineCore", "" + prefill.pid("core"));
    awaitOnly(both());
  }

  @Test
  @Order(7)
  void doctorNamesAPausedPrefillAndARequestThatItsLogHas() throws IOException {
    Engine prefill = fleet.prefill();
    String culprit = agentName(prefill);

    String message;
    try {
      fleet.tell("hold 2", "pause prefill", "release");
      message = awaitOnly(both(), "stuck " + culprit).get(0).message();
    } finally {
      fleet.tell("resume prefill");
    }

    assertThat(message)
        .contains("pid " + prefill.pid("worker"), "VLLM::Worker", "is stopped")
        .doesNotContain(KEY);
    assertRight(fleet.answers(), 2);
    assertCountsAgree(fleet.decode());
    Matcher id = Pattern.compile("\\((cmpl-[^)]+)\\)").matcher(message);
    assertThat(id.find()).as(message).isTrue();
    for (Engine engine : List.of(prefill, fleet.decode())) {
      assertThat(log(engine).lines().filter(line -> !line.startsWith("weir: ")))
          .anyMatch(line -> line.contains(id.group(1)));
    }
  }

  @Test
  @Order(8)
  void cutSideChannelIsAnErrorOfTheDecodesEngine() throws IOException {
    Engine decode = fleet.decode();
    assertThat(decode.own("nixl_num_failed_transfers_total")).isZero();

    assertThat(fleet.tell("cut").send(1)).map(Answer::status).containsExactly(500);
    assertRight(fleet.tell("mend").send(1), 1);

    assertThat(awaitOnly(both(), engineErrors(decode)).get(0).message())
        .contains("failed transfers: ", "side channel");
    eventually().until(() -> warnings(decode).toString().contains("ENGINE ERRORS: "));
    assertCountsAgree(decode);
  }

  @Test
  @Order(9)
  void expiredLeasesAreErrorsOfBothEngines() throws IOException {
    Engine prefill = fleet.prefill();
    Engine decode = fleet.decode();

    fleet.tell("hold 2", "expire");
    // The third lease is that of the request which the cut side channel kept from being read.
    eventually()
        .untilAsserted(
            () -> assertThat(prefill.own("nixl_num_kv_expired_reqs_total")).isEqualTo(3));

    assertThat(fleet.tell("release").answers()).map(Answer::status).containsExactly(500, 500);
    eventually().until(() -> decode.own("nixl_num_declined_expired_reads_total") == 2);
    eventually()
        .untilAsserted(
            () ->
                assertThat(awaitOnly(both(), engineErrors(prefill), engineErrors(decode)))
                    .map(Finding::message)
                    .anyMatch(message -> message.contains("expired leases: 3"))
                    .anyMatch(message -> message.contains("declined reads: 2")));
    assertCountsAgree(decode);
  }

  @Test
  @Order(10)
  void mistakenCommandIsRefusedWithTheWayOut() {
    assertThat(fleet.ask("stop")).isEqualTo("error: 'stop' is no command; try help");
    assertThat(fleet.ask("send -1")).isEqualTo("error: expected send [REQUESTS]");
    assertThat(fleet.ask("kill"))
        .isEqualTo("error: expected kill prefill|decode [worker|core|server]");
    assertThat(fleet.ask("release")).isEqualTo("error: no request is held; try hold");
    assertThat(fleet.tell("pause decode").ask("send")).endsWith("first: resume decode worker");
    fleet.tell("resume decode");
  }

  @Test
  @Order(11)
  void killedWorkerIsNamedInItsLogAndItsPeerRemembersTheFailures() throws IOException {
    Engine prefill = fleet.prefill();
    String culprit = agentName(prefill);
    String host = Scrape.fetch(prefill.weir()).labelValues("hostname").iterator().next();

    Instant stopped = Instant.now();
    fleet.tell("hold 2", "pause prefill", "release");
    eventually()
        .until(
            () ->
                History.read(List.of(history()), stopped).incidents().stream()
                    .flatMap(incident -> incident.sightings().stream())
                    .filter(seen -> seen.began().isAfter(stopped))
                    .map(seen -> seen.finding().kind().label())
                    .toList()
                    .containsAll(List.of("stopped", "stuck")));
    Instant killed = Instant.now();
    fleet.tell("kill prefill");

    eventually().until(() -> !fleet.prefill().running());
    assertThat(prefill.pids().values()).allMatch(pid -> ProcessHandle.of(pid).isEmpty());
    assertThat(warnings(prefill))
        .filteredOn(line -> line.contains("DIED: "))
        .singleElement()
        .asString()
        .contains(culprit, host, "pid " + prefill.pid("worker"), "VLLM::Worker");
    assertThat(log(prefill))
        .contains("weir: At the end, DIED stood: " + culprit)
        .contains("weir: For the history, run: weir doctor " + history() + "\n");
    death = new Death(culprit, prefill.pid("worker"), killed, fleet.answers());
    assertThat(death.hurt()).map(Answer::status).containsExactly(500, 500);
    assertThat(fleet.send(1)).map(Answer::status).containsExactly(502);
    assertThat(fleet.decode().running()).isTrue();
    String[] decode = {fleet.decode().weir().toString()};
    assertThat(awaitOnly(decode, "failing " + culprit).get(0).message()).contains("last minutes");
  }

  /**
   * A paused process gets its SIGTERM when the example's keeper resumes it and signals the server.
   * So all get theirs at once, as from systemd.
   */
  @Test
  @Order(12)
  void noProcessOutlivesAKilledExampleThoughSomeWerePausedAndNoneHasDied() throws IOException {
    Engine decode = fleet.tell("pause decode", "pause decode core").decode();
    List.of("worker", "core").forEach(it -> terminate(decode.pid(it)));
    List<ProcessHandle> all = fleet.process().descendants().toList();
    assertThat(all).map(ProcessHandle::pid).containsAll(decode.pids().values());

    fleet.process().toHandle().destroyForcibly();

    try {
      eventually().untilAsserted(() -> assertThat(all).noneMatch(VllmFleet::isRunning));
    } finally {
      all.forEach(ProcessHandle::destroyForcibly);
    }
    assertThat(Path.of(decode.taps())).doesNotExist();
    assertThat(log(decode)).doesNotContain("DIED");
  }

  @Test
  @Order(13)
  void afterEverythingHasExitedTheHistoryNamesTheWorkerTheTimesAndTheRequests() throws Exception {
    String since = "--since=" + death.killed();
    List<Finding> incidents = Doctor.findings(history().toString(), since);

    assertThat(incidents).map(Finding::headline).containsOnlyOnce("died " + death.worker());
    assertThat(incidents).filteredOn(it -> it.culprit().equals(death.worker())).hasSize(1);
    Incident incident =
        History.read(List.of(history()), death.killed()).incidents().stream()
            .filter(it -> it.finding().culprit().equals(death.worker()))
            .findFirst()
            .orElseThrow();
    assertThat(incident.began()).isBefore(death.killed());
    assertThat(incident.sightings().get(0).began()).isAfter(death.killed());
    assertThat(incident.ended()).isEmpty();
    assertThat(incident.snapshot().orElseThrow().agents()).filteredOn(Agent::isEngine).hasSize(2);
    try (Child doctor = Child.start(Packages.weir("doctor", history().toString(), since))) {
      assertThat(doctor.awaitExit()).isEqualTo(3);
      System.out.println(doctor.out());
      assertThat(doctor.out())
          .contains("pid " + death.pid(), "VLLM::Worker", "is stopped.", "was killed or crashed")
          .contains("It began at ", "with no end on record")
          .contains(death.hurt().stream().map(it -> "cmpl-" + it.id()).toList());
    }
    assertThat(HistoryFolder.files(history(), HistoryFolder.LOG))
        .hasSize(2)
        .allSatisfy(log -> assertThat(read(log)).doesNotContain(KEY));
  }

  /** The last three tests share a second fleet, which has its tracing on. */
  @Test
  @Order(14)
  void manualsQueryJoinsARequestsSpansToItsTransfers() throws IOException {
    fleet.close();
    Path traces = Files.createDirectory(folder.resolve("traces"));
    backend = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP);
    collector =
        OtelCollector.forwardingTo(
            backend.endpoint(),
            traces,
            "exporters::file::path: " + traces.resolve("spans.json"),
            "service::pipelines::traces: {receivers: [otlp], exporters: [file]}");
    fleet = VllmFleet.start(folder, "--otlp=" + collector.grpcEndpoint());

    List<Answer> answers = fleet.send(2);

    assertRight(answers, 2);
    // The prefill and the decode each have a span for a request.
    String joined = ".*\"cmpl-%s-0\".*llm_request.*llm_request.*transfer rx.*";
    eventually()
        .untilAsserted(
            () ->
                assertThat(query(traces))
                    .hasSize(2)
                    .anyMatch(line -> line.matches(joined.formatted(answers.get(0).id())))
                    .anyMatch(line -> line.matches(joined.formatted(answers.get(1).id()))));
    query(traces).forEach(System.out::println);
  }

  /** Kubernetes signals an engine's first process, which then kills the others. */
  @Test
  @Order(15)
  void engineThatIsToldToStopLogsNoFinding() throws IOException {
    Engine prefill = fleet.prefill();

    terminate(prefill.pid("server"));

    eventually().until(() -> !fleet.prefill().running());
    assertThat(Path.of(prefill.taps())).as("The collector has had its last word").doesNotExist();
    assertThat(warnings(prefill)).isEmpty();
    awaitOnly(new String[] {fleet.decode().weir().toString()});
    assertThat(warnings(fleet.decode())).isEmpty();
  }

  @Test
  @Order(16)
  void idleWorkerThatIsKilledHasDiedThoughItsEngineFollowsAtOnce() throws IOException {
    Engine decode = fleet.decode();
    String culprit = agentName(decode);

    fleet.tell("kill decode");

    eventually().until(() -> !fleet.decode().running());
    assertThat(warnings(decode)).filteredOn(line -> line.contains("DIED: " + culprit)).hasSize(1);
    assertThat(log(decode)).contains("weir: At the end, DIED stood: " + culprit);
  }

  private static void terminate(long pid) {
    ProcessHandle.of(pid).orElseThrow().destroy();
  }

  /** Runs the manual's query in the folder of the Collector's file, and returns its lines. */
  private static List<String> query(Path traces) throws IOException {
    String query =
        Manual.blocks("docs/otlp.md", "sh").stream()
            .filter(block -> block.startsWith("jq "))
            .findFirst()
            .orElseThrow();
    ProcessBuilder command = Child.command("sh", "-c", query).directory(traces.toFile());
    command.environment().put("PATH", Tool.JQ.require().getParent() + ":" + System.getenv("PATH"));
    try (Child jq = Child.start(command)) {
      assertThat(jq.process().onExit().join().exitValue()).as("%s", jq).isZero();
      return jq.out().lines().toList();
    }
  }

  /** Both engines keep theirs here, by default. */
  private static Path history() {
    return folder.resolve("weir");
  }

  private String[] both() {
    return new String[] {fleet.prefill().weir().toString(), fleet.decode().weir().toString()};
  }

  /** Returns the doctor's findings, once they are these and no others. */
  private static List<Finding> awaitOnly(String[] endpoints, String... headlines) {
    var last = new AtomicReference<List<Finding>>(List.of());
    eventually()
        .untilAsserted(
            () -> {
              last.set(Doctor.findings(endpoints));
              assertThat(last.get())
                  .as("%s", last)
                  .map(Finding::headline)
                  .containsExactlyInAnyOrder(headlines);
            });
    return Objects.requireNonNull(last.get());
  }

  private static String engineErrors(Engine engine) throws IOException {
    String host = Scrape.fetch(engine.weir()).labelValues("hostname").iterator().next();
    return "engine_errors vllm@" + host + ":" + engine.vllm().getPort();
  }

  private static String log(Engine engine) throws IOException {
    return read(Path.of(engine.stdout())) + read(Path.of(engine.stderr()));
  }

  /** Returns Weir's warnings, which its findings are among. Which port was free is chance. */
  private static List<String> warnings(Engine engine) throws IOException {
    return log(engine)
        .lines()
        .filter(line -> line.contains("weir: warning: ") && !line.contains(" is taken, so "))
        .toList();
  }

  private static void assertRight(List<Answer> answers, int count) {
    assertThat(answers)
        .hasSize(count)
        .allSatisfy(it -> assertThat(it.text()).startsWith(" " + CAPITALS.get(it.country())));
  }

  private static void assertCountsAgree(Engine decode) {
    eventually()
        .untilAsserted(
            () -> {
              Scrape weir = Scrape.fetch(decode.weir());
              assertThat(weir.sum(Metrics.RX_REQUESTS.name()))
                  .isEqualTo(decode.own("nixl_bytes_transferred_count"));
              assertThat(weir.sum(Metrics.RX_BYTES.name()))
                  .isPositive()
                  .isEqualTo(decode.own("nixl_bytes_transferred_sum"));
            });
  }

  private static String agentName(Engine engine) throws IOException {
    var names = Scrape.fetch(engine.weir()).labelValues("agent_name");
    assertThat(names).hasSize(1);
    return names.iterator().next();
  }

  private HttpResponse<String> complete(String key) throws IOException, InterruptedException {
    String body = "{\"prompt\": \"The capital of Spain is\", \"max_tokens\": 2}";
    HttpRequest request =
        HttpRequest.newBuilder(fleet.router())
            .header("Authorization", "Bearer " + key)
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
    return HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
  }

  private static String weir(String command, String[] endpoints)
      throws IOException, InterruptedException {
    return weir(Stream.concat(Stream.of(command), Stream.of(endpoints)).toArray(String[]::new));
  }

  private static String weir(String... arguments) throws IOException, InterruptedException {
    try (Child command = Child.start(Packages.weir(arguments))) {
      assertThat(command.awaitExit()).as("%s", command).isZero();
      return command.toString();
    }
  }

  private static String read(Path file) throws IOException {
    return Files.readString(file, ISO_8859_1);
  }

  private static String read(URI page) throws IOException {
    try (InputStream in = page.toURL().openStream()) {
      return new String(in.readAllBytes(), ISO_8859_1);
    }
  }

  private static ConditionFactory eventually() {
    return Awaitility.await().atMost(Duration.ofMinutes(2)).pollInterval(Duration.ofMillis(250));
  }
}
