package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.spi.EventType;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.Weir;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the real command with the arguments and variables that the files in deploy/ give it. */
class LaunchFilesIT {
  private static final String FOLDER = "/run/nixl";
  private static final String PORT = "9464";

  @TempDir Path rings;
  @TempDir Path cache;

  @Test
  void kubernetesSidecarCollectsEightRanks() throws Exception {
    List<Document> documents = Document.read("deploy/kubernetes/eight-ranks.yaml");
    Document pod = documents.get(0).get("spec/template");
    Document monitor = documents.get(1).get("spec");
    Document weir = pod.list("spec/initContainers").get(0);
    Document port = weir.list("ports").get(0);
    Map<String, String> engine = variables(pod.list("spec/containers").get(0));

    assertThat(engine).containsEntry("NIXL_TELEMETRY_DIR", FOLDER);
    assertThat(port.text("containerPort")).isEqualTo(PORT);
    assertThat(monitor.list("podMetricsEndpoints").get(0).text("port"))
        .isEqualTo(port.text("name"));
    assertThat(pod.get("metadata/labels").text(monitor.text("jobLabel"))).isEqualTo("weir");
    assertCollects(
        weir.list("args").stream().map(Document::toString).toList(),
        variables(weir),
        Integer.parseInt(engine.get("NIXL_TELEMETRY_BUFFER_SIZE")),
        weir.text("livenessProbe/httpGet/path"));
  }

  @Test
  void containerCollects() throws Exception {
    String file = Files.readString(Project.file("deploy/Containerfile"));

    assertThat(all(file, "(?m)^COPY (\\S+)"))
        .isNotEmpty()
        .allMatch(folder -> Files.isDirectory(Weir.home().resolve(folder)));
    assertCollects(
        all(all(file, "(?m)^CMD (.*)").get(0), "\"([^\"]*)\""), variables(file), 4096, "/metrics");
  }

  @Test
  void systemdUnitCollects() throws Exception {
    String unit = Files.readString(Project.file("deploy/systemd/weir.service"));
    String arguments = all(unit, "(?m)^ExecStart=/opt/weir/bin/weir (.*)").get(0);

    int status = assertCollects(List.of(arguments.split(" ")), variables(unit), 4096, "/metrics");

    assertThat(status).isIn(0, Integer.valueOf(all(unit, "SuccessExitStatus=(\\d+)").get(0)));
  }

  /** Changes only the folder and the port, and returns the exit status after SIGTERM. */
  private int assertCollects(
      List<String> arguments, Map<String, String> variables, int capacity, String probe)
      throws Exception {
    assertThat(arguments).contains(FOLDER, PORT);
    var local = new ArrayList<>(arguments);
    local.replaceAll(word -> word.replace(PORT, "0").replace(FOLDER, rings.toString()));
    local.add("--local");
    ProcessBuilder command = Weir.command(local.toArray(String[]::new));
    command.environment().putAll(variables);
    command.environment().put("XDG_CACHE_HOME", cache.toString());
    for (int rank = 0; rank < 8; rank++) {
      new RingWriter(rings.resolve("rank-" + rank), capacity).add(EventType.TX_BYTES, 5).publish();
    }

    try (Child weir = Child.start(command)) {
      URI url = URI.create(weir.awaitOutput("http://\\S+/metrics").group());
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> Scrape.fetch(url).sum("agent_tx_bytes_total") == 40);

      assertThat(Scrape.fetch(url).value("weir_problems")).as(weir.err()).isZero();
      assertThat(body(url.resolve(probe))).isNotEmpty();
      weir.process().destroy();
      return weir.awaitExit();
    }
  }

  private static byte[] body(URI url) throws IOException {
    try (InputStream in = url.toURL().openStream()) {
      return in.readAllBytes();
    }
  }

  private static Map<String, String> variables(Document container) {
    return container.list("env").stream()
        .collect(Collectors.toMap(pair -> pair.text("name"), pair -> pair.text("value")));
  }

  private static Map<String, String> variables(String file) {
    return Pattern.compile("(WEIR_\\w+)=(\\S+)")
        .matcher(file)
        .results()
        .collect(Collectors.toMap(pair -> pair.group(1), pair -> pair.group(2)));
  }

  private static List<String> all(String text, String regex) {
    return Pattern.compile(regex).matcher(text).results().map(match -> match.group(1)).toList();
  }
}
