package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Labels;
import io.weir.testing.Child;
import io.weir.testing.NixlFleet;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.Tool;
import io.weir.testing.Weir;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.wire.history.Entry.Life;
import io.weir.wire.history.History;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the command and live NIXL with the arguments and variables that deploy/ gives them. */
class LaunchFilesIT {
  private static final String PORT = "9464";

  private final List<Document> manifest = Document.read("deploy/kubernetes/eight-ranks.yaml");
  private final Document pod = manifest.get(0).get("spec/template");
  private final Document copier = pod.list("spec/initContainers").get(0);
  private final Document sidecar = pod.list("spec/initContainers").get(1);
  private final Document engine = pod.list("spec/containers").get(0);
  private final String image = Files.readString(Project.file("deploy/Containerfile"));
  private final String unit = Files.readString(Project.file("deploy/systemd/weir.service"));

  @TempDir Path root;

  LaunchFilesIT() throws IOException {}

  @Test
  void podTapsItsEngine() throws Exception {
    ProcessBuilder entry = Child.command("sh", "-c", "printf %s \"$LD_PRELOAD\"");
    entry.command().addAll(0, engine.list("command").stream().map(Document::toString).toList());
    entry.environment().put("LD_PRELOAD", "libm.so.6");
    var engines = new HashMap<>(variables(engine));
    try (Child shell = Child.start(entry)) {
      assertThat(shell.awaitExit()).isZero();
      assertThat(shell.out()).as("the image's own stays").endsWith("tap.so:libm.so.6");
      engines.put("LD_PRELOAD", shell.out());
    }

    assertTaps(arguments(copier), arguments(sidecar), variables(sidecar), engines);

    assertThat(mounts(engine)).containsAll(mounts(copier)).contains("nixl:/run/nixl");
    assertThat(mounts(sidecar)).contains("nixl:/run/nixl", "history:/var/lib/weir");
    assertHistoryIn("/var/lib/weir");
  }

  @Test
  void podMonitorFindsTheSidecarWhichServesNativeHistograms() {
    Document monitor = manifest.get(1).get("spec");
    Document port = sidecar.list("ports").get(0);

    assertThat(port.text("containerPort")).isEqualTo(PORT);
    assertThat(monitor.list("podMetricsEndpoints").get(0).text("port"))
        .isEqualTo(port.text("name"));
    assertThat(pod.get("metadata/labels").text(monitor.text("jobLabel"))).isEqualTo("weir");
    assertThat(variables(sidecar)).containsEntry("WEIR_PROMETHEUS_NATIVE", "peers");
  }

  /** A Prometheus without native histograms gets the peers' times only in the dropped series. */
  @Test
  void podMonitorDropsNothingThatARuleReads() throws IOException {
    Document endpoint = manifest.get(1).list("spec/podMetricsEndpoints").get(0);
    String dropped = endpoint.list("metricRelabelings").get(0).text("regex");

    assertThat(Document.rules())
        .flatMap(rule -> all(rule.text("expr"), "(\\w+)"))
        .contains("weir_finding")
        .noneMatch(name -> name.matches(dropped));
  }

  /** With OTLP alone nothing listens, and with TLS nothing answers in plain HTTP. */
  @Test
  void sidecarCanPushAloneAndHasNoProbeThatNeedsItsPort() throws Exception {
    assertThat(sidecar.toString()).doesNotContain("httpGet", "tcpSocket");

    ProcessBuilder command = weir(arguments(sidecar), variables(sidecar));
    command.command().add("--exporter=otlp");
    try (var receiver = OtlpReceiver.start(OtlpReceiver.Protocol.HTTP)) {
      command.environment().putAll(receiver.environment());
      command.environment().put("WEIR_CLOSE_TIMEOUT", "2m");
      try (Child weir = Child.start(command)) {
        weir.awaitOutput("Collecting .* for otlp");
        weir.process().destroy();
        weir.awaitExit();

        assertThat(receiver.scrape().names()).as("%s", weir).contains("weir_collector_files");
      }
    }
  }

  @Test
  void podIsTheSideThatRecordsAndRunsAsVllmsAccount() {
    assertThat(pod.get("metadata/labels").toString()).contains("decode");
    assertThat(engine.text("args")).contains("\"kv_role\":\"kv_consumer\"");
    Document user = pod.get("spec/securityContext");
    assertThat(user.text("runAsUser") + ":" + user.text("runAsGroup"))
        .isEqualTo(one(image, "^USER (.*)"))
        .isEqualTo("2000:0");
  }

  @Test
  void containerTapsAnEngine() throws Exception {
    assertThat(one(image, "^COPY (.*)")).isEqualTo(". /opt/weir/");
    assertTaps(
        words(one(image, "weir:\\S+ (tap .*)")),
        all(one(image, "^CMD (.*)"), "\"([^\"]*)\""),
        variables(image, "^(?!#)(.*)"),
        variables(image, "^#(.*)"));
  }

  @Test
  void systemdUnitTapsAnEngine() throws Exception {
    List<String> copy = words(one(unit, "^ExecStartPre=-/opt/weir/bin/weir (.*)"));
    Ending ending =
        assertTaps(
            copy,
            words(one(unit, "^ExecStart=/opt/weir/bin/weir (.*)")),
            variables(unit, "^Environment=(.*)"),
            variables(unit, "^#(.*)"));

    assertThat(copy).endsWith("/var/lib/" + one(unit, "^StateDirectory=(.*)"));
    assertHistoryIn("/var/lib/" + one(unit, "^StateDirectory=(.*)"));
    assertThat(ending.status).isIn(0, Integer.valueOf(one(unit, "^SuccessExitStatus=(.*)")));
    // The figures of docs/fleet.md, for classic histograms.
    Scrape decode = ending.scrape.filter(s -> has(s.labels(), Labels.AGENT_NAME, "decode-0"));
    Scrape link = decode.filter(s -> has(s.labels(), Labels.PEER, "prefill-0"));
    assertThat(link.samples()).hasSize(61);
    assertThat(decode.samples()).hasSize(61 + 101);
  }

  @Test
  void systemdUnitMayWriteToDocasSockets() throws IOException {
    String manual = Files.readString(Project.file("docs/doca.md"));

    assertThat(all(unit, "^ReadWritePaths=-(.*)")).contains(one(manual, "`(/\\S+/ipc_sockets)`"));
  }

  @Test
  void workflowUsesNoActionOnARetiredNode() throws IOException {
    Map<String, Integer> firstOnNode24 =
        Map.of("checkout", 5, "setup-java", 5, "setup-go", 6, "upload-artifact", 6);
    String workflow = Files.readString(Project.file(".github/workflows/check.yml"));

    assertThat(all(workflow, "uses: actions/(.*)"))
        .isNotEmpty()
        .allSatisfy(
            action -> {
              String[] parts = action.split("@v", -1);
              assertThat(Integer.valueOf(parts[1]))
                  .isGreaterThanOrEqualTo(firstOnNode24.get(parts[0]));
            });
  }

  private void assertHistoryIn(String volume) throws IOException {
    History history = History.read(List.of(Path.of(local(volume), "history")), Instant.EPOCH);

    assertThat(history.lives()).map(Life::agent).contains("decode-0", "prefill-0");
  }

  private record Ending(Scrape scrape, int status) {}

  /** Changes only the port, and puts each path under a folder of our own. Ends with SIGTERM. */
  private Ending assertTaps(
      List<String> copy, List<String> collect, Map<String, String> own, Map<String, String> engines)
      throws Exception {
    Tool.C_COMPILER.require();
    assertThat(collect).contains(PORT);
    Files.createDirectories(Path.of(local("/run/nixl")));
    try (Child copying = Child.start(weir(copy, own))) {
      assertThat(copying.awaitExit()).as("%s", copying).isZero();
    }
    try (Child weir = Child.start(weir(collect, own));
        var fleet = NixlFleet.start(local(engines), "--prefills", "1", "--decodes", "1")) {
      URI url = URI.create(weir.awaitOutput("http://\\S+/metrics").group());
      await()
          .atMost(Duration.ofMinutes(2))
          .until(() -> Scrape.fetch(url).sum("agent_peer_bytes_total") > 0);
      long bytes = fleet.tell("drain").agent("decode-0").link("prefill-0").bytes();
      await()
          .atMost(Duration.ofMinutes(1))
          .until(
              () -> Scrape.fetch(url).sum("agent_peer_bytes_total", "peer", "prefill-0") == bytes);

      Scrape scrape = Scrape.fetch(url);
      assertThat(scrape.value("weir_problems")).as(weir.err()).isZero();
      weir.process().destroy();
      return new Ending(scrape, weir.awaitExit());
    }
  }

  private ProcessBuilder weir(List<String> arguments, Map<String, String> variables) {
    ProcessBuilder command =
        Weir.command(arguments.stream().map(this::local).toArray(String[]::new));
    command.environment().putAll(local(variables));
    command.environment().put("WEIR_PROMETHEUS_LOCAL", "yes");
    return command;
  }

  private String local(String word) {
    return word.startsWith("/") ? root + word : word.equals(PORT) ? "0" : word;
  }

  private Map<String, String> local(Map<String, String> variables) {
    var local = new HashMap<>(variables);
    local.replaceAll((name, value) -> local(value));
    return local;
  }

  private static boolean has(Labels labels, String name, String value) {
    return labels.containsAll(Labels.of(name, value));
  }

  private static List<String> arguments(Document container) {
    return container.list("args").stream().map(Document::toString).toList();
  }

  private static List<String> mounts(Document container) {
    return container.list("volumeMounts").stream()
        .map(mount -> mount.text("name") + ":" + mount.text("mountPath"))
        .toList();
  }

  private static Map<String, String> variables(Document container) {
    return container.list("env").stream()
        .collect(Collectors.toMap(pair -> pair.text("name"), pair -> pair.text("value")));
  }

  private static Map<String, String> variables(String file, String lines) {
    return Pattern.compile("(WEIR_\\w+|LD_PRELOAD)=(\\S+)")
        .matcher(String.join("\n", all(file, lines)))
        .results()
        .collect(Collectors.toMap(pair -> pair.group(1), pair -> pair.group(2)));
  }

  private static List<String> words(String line) {
    return List.of(line.split(" ", -1));
  }

  private static String one(String text, String regex) {
    return all(text, regex).get(0);
  }

  private static List<String> all(String text, String regex) {
    return Pattern.compile("(?m)" + regex).matcher(text).results().map(m -> m.group(1)).toList();
  }
}
