package io.weir.it.live;

import static io.weir.it.live.Live.eventually;
import static io.weir.it.live.PageServers.LOCAL;
import static io.weir.it.live.PageServers.metricsOf;
import static io.weir.it.live.PageServers.pageOf;
import static io.weir.it.live.PageServers.playing;
import static io.weir.it.live.PageServers.web;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.weir.core.Configuration;
import io.weir.core.ExporterHost;
import io.weir.exporter.prometheus.PrometheusEndpoint;
import io.weir.spi.Exporter;
import io.weir.spi.SnapshotSource;
import io.weir.testing.Child;
import io.weir.testing.NixlFleet;
import io.weir.testing.NixlWheel;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Sketch;
import io.weir.testing.Weir;
import io.weir.wire.history.History;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The page, as a person uses it. {@code -Dpage.shots} saves pictures in target/page-shots. */
class PageIT {
  private static final String MARKUP = "<img src=x onerror=alert(1)>\"'&amp;#view=x";

  private static Browser browser;

  @TempDir Path folder;

  @BeforeAll
  static void startBrowser(@TempDir Path home) throws Exception {
    browser = Browser.start(home);
  }

  @AfterEach
  void hadNoError() throws Exception {
    browser.open("about:blank");
    assertThat(browser.errors()).isEmpty();
  }

  @AfterAll
  static void stopBrowser() throws Exception {
    if (browser != null) {
      browser.close();
    }
  }

  @Test
  void liveIncidentLeadsToItsLinkAndRequestAndIsStillThereAfterwards() throws Exception {
    Path history = folder.resolve("history");
    ProcessBuilder engine = NixlFleet.command(NixlWheel.NEWEST, "--prefills=3", "--decodes=3");
    ProcessBuilder weir = Weir.command("run", "--local", "--port=0", "--");
    engine.command().addAll(0, weir.command());
    engine.environment().put("JAVA_HOME", weir.environment().get("JAVA_HOME"));
    engine.environment().put("TMPDIR", folder.toString());
    engine.environment().put("WEIR_HISTORY_DIR", history.toString());
    if (!Browser.TAKES_PICTURES) {
      engine.environment().put("WEIR_FINDINGS_STUCK_AFTER", "3s");
    }
    String id;
    Path taps;
    try (NixlFleet fleet = NixlFleet.start(engine)) {
      var collecting =
          fleet.child().awaitOutput("Collecting (\\S+) for .*?(http://[\\d.:]+)/metrics");
      taps = Path.of(collecting.group(1));
      browser.open(collecting.group(2) + "/ui");
      browser.await(".verdict.good", "No finding", "Among 6 agents", "transfers ended in the last");
      browser.review("healthy");

      fleet.tell("pause prefill-1");
      browser.await(".finding", "STUCK", "prefill-1", "is stopped", "What to try");
      id = fleet.agent("decode-0").link("prefill-1").open().get(0);
      browser.review("incident");

      browser.click(".finding td a[href*='agent=decode-0'][href*='peer=prefill-1']");
      browser.await("main", "decode-0 → prefill-1", "Throughput", "Longest wait", id);
      assertThat(browser.run("return document.querySelectorAll('.plots canvas').length").getAsInt())
          .isEqualTo(4);
      browser.review("link");

      browser.click(".subject a[href*='agent=decode-0']");
      browser.await("main", "Links", "fleet::decode_TP0");
      browser.review("agent");

      browser.type("#search", id);
      browser.await("main", "1 transfer with", "decode-0 → prefill-1");
      browser.open(browser.url());
      browser.await("main", "1 transfer with", "decode-0 → prefill-1");
      browser.review("search");

      browser.click("nav a[href*=timeline]");
      browser.await(".timeline", "prefill-1", "no end on record");
      browser.click("nav a[href*=findings]");
    }
    browser.await("#status", "Stale.", "Weir does not answer", "This is how things stood at");
    browser.review("stale");
    eventually().until(() -> Files.notExists(taps));

    try (Child top = web(history.toString())) {
      browser.open(pageOf(top));
      browser.await(".timeline", "prefill-1");
      assertThat(browser.url()).doesNotContain("token");
      assertThat(browser.run("return fetch('ui/history').then(it => it.status)").getAsInt())
          .isEqualTo(401);

      browser.click("//li/a[contains(., 'prefill-1') and contains(., 'is stopped')]");
      browser.await("body", "A past incident", "is stopped", "Agents by peers", "decode-1");
      browser.review("past");

      browser.open(pageOf(top) + "&view=transfers&id=" + id);
      browser.await("main", "in the history");
      browser.click("main td a");
      browser.await("body", "A past incident", "decode-0 → prefill-1", id);
    }
  }

  @Test
  void figuresAreThoseOfTheFleet() throws Exception {
    var sketch = Sketch.healthy(2, 1);
    sketch.link("decode-0", "prefill-1").takes(40, 1).failed = 5;
    try (Exporter serving = PrometheusEndpoint.of(LOCAL).serve(playing(sketch))) {
      browser.open(pageOf(serving) + "#view=agent&agent=decode-0");

      // A fine bucket of 7 ms runs from 6.89 to 7.51 ms, and one of 40 ms from 39.0 to 42.5 ms.
      browser.await("td", "50 MiB/s\n50\n7.2 ms\n7.51 ms", "50 MiB/s\n50\n40.7 ms\n42.5 ms");
      browser.click("nav a[href*=findings]");
      browser.await("main", "7 ms", "failed", "moved100 MiB/s", "applies no rules");
      assertThat(browser.text(".verdict.good")).isEmpty();
      browser.click(".choice a[href*=throughput]");
      browser.await(".matrix", "50 MiB/s");
      browser.click("nav a[href*=agents]");
      browser.await("main", "3 agents", "100 MiB/s");
      browser.review("agents");
    }
  }

  @Test
  void pastMomentInAPrometheusHasItsFindingAndItsRates() throws Exception {
    var sketch = Sketch.healthy(2, 2);
    sketch.to("prefill-1").forEach(link -> link.hangs(3, 30));
    try (Exporter serving = PrometheusEndpoint.of(LOCAL).serve(playing(sketch));
        var prometheus =
            PrometheusServer.scraping(folder, serving.endpoint().orElseThrow().getPort())) {
      String tenSecondsAgo = "count(up offset 10s == 1)";
      prometheus.awaitValue(tenSecondsAgo, 1);
      String url = prometheus.otlpEndpoint().resolve("/").toString();
      try (Child top = web("--prometheus", url, "--at", Instant.now().minusSeconds(5).toString())) {
        browser.open(pageOf(top));
        browser.await("main", "STUCK", "prefill-1", "MiB/s");
        browser.review("prometheus");
      }
    }
  }

  @Test
  void timelineHasOnlyThisRunsIncidentsAndObeysTheRuleForIds() throws Exception {
    var playing = new AtomicReference<>(playing(stuckOn("prefill-0")));
    Configuration keeping =
        LOCAL.with("exporter", "prometheus,history").with("history.dir", folder.toString());
    try (var other = ExporterHost.start(playing(stuckOn("of-another-run")), keeping);
        var host = ExporterHost.start(() -> playing.get().snapshot(), keeping)) {
      browser.open(pageOf(other));
      browser.await(".finding", "of-another-run");
      browser.open(pageOf(host));
      browser.await(".finding", "prefill-0", "cmpl-9f2c");
      playing.set(playing(stuckOn(MARKUP)));
      browser.await(".finding", MARKUP);
      eventually()
          .until(() -> History.read(List.of(folder), Instant.EPOCH).incidents().size() == 3);

      browser.open(pageOf(host) + "#view=timeline");
      browser.await("main", "2 incidents", "prefill-0", MARKUP, "only this run's history");
      browser.review("timeline");

      browser.click(".timeline li:last-child a");
      browser.await("body", "A past incident", "prefill-0", "At least 1 transfer behind it");
      String incident = URI.create(browser.url()).getFragment();
      String fetch = "return fetch(arguments[0], { headers: arguments[1] }).then(it => it.text())";
      for (String path : List.of("ui/history", "ui/history?" + incident)) {
        assertThat(browser.run(fetch, path, Map.of()).getAsString())
            .contains("prefill-0", "cmpl-9f2c")
            .doesNotContain("of-another-run");
        assertThat(browser.run(fetch, path, Map.of("X-Forwarded-For", "192.0.2.1")).getAsString())
            .contains("prefill-0")
            .doesNotContain("cmpl-9f2c");
      }
    }
  }

  @Test
  void whatCannotBeSeenIsNoAllClear() throws Exception {
    try (var host = ExporterHost.start(playing(new Sketch()), LOCAL)) {
      browser.open(pageOf(host));
      browser.await(".verdict.unsure", "No agent in sight", "weir run -- COMMAND");
      browser.review("no-agents");

      browser.click("nav a[href*=timeline]");
      browser.await("main", "No history is kept here");
      assertThat(browser.text("main")).doesNotContain("No incident");
    }
    var untapped = new Sketch();
    untapped.agent("decode-0").tapped = false;
    try (var host = ExporterHost.start(playing(untapped), LOCAL)) {
      browser.open(pageOf(host));
      browser.await("main", "No finding that can be seen", "decode-0", "without the tap");
    }
  }

  @Test
  void healthyEndpointThatGoesAwayIsNoLongerClear() throws Exception {
    try (var host = ExporterHost.start(playing(Sketch.healthy(1, 1)), LOCAL)) {
      browser.open(pageOf(host));
      browser.await(".verdict.good", "No finding");
    }

    browser.await("#status", "Stale.");
    assertThat(browser.text(".verdict")).contains("Not known").doesNotContain("No finding");
  }

  @Test
  void endpointThatHangsIsStaleUntilItAnswersAgain() throws Exception {
    var answers = new Semaphore(1);
    SnapshotSource fleet = playing(Sketch.healthy(1, 1));
    SnapshotSource hanging =
        () -> {
          answers.acquireUninterruptibly();
          return fleet.snapshot();
        };
    try (Exporter serving = PrometheusEndpoint.of(LOCAL).serve(hanging)) {
      browser.open(pageOf(serving));
      browser.await("body", "2 agents", "Stale.", "overdue");

      answers.release(1000);

      eventually().until(() -> browser.text("#status").isEmpty());
    }
  }

  @Test
  void lostEndpointKeepsItsAgentsAndIsAFinding() throws Exception {
    var far = new Sketch();
    far.link("decode-9", "prefill-0");
    try (var stays = ExporterHost.start(playing(Sketch.healthy(2, 2)), LOCAL);
        var goes = ExporterHost.start(playing(far), LOCAL);
        Child top = web(metricsOf(stays), metricsOf(goes))) {
      String lost = metricsOf(goes);
      browser.open(pageOf(top));
      browser.await(".verdict.good", "5 agents", "2 of 2 endpoints");

      goes.close();

      browser.await("body", "Stale in part.", "UNREACHABLE", lost, "1 of 2 endpoints");
      browser.review("lost");
      browser.click("nav a[href*=agents]");
      browser.await("tr:has(.lost)", "decode-9");
    }
  }

  @Test
  void namesAndIdsStayText() throws Exception {
    var sketch = new Sketch();
    sketch.agent("a" + MARKUP).host = "h" + MARKUP;
    sketch
        .link("a" + MARKUP, "p" + MARKUP)
        .hangs(2, 30)
        .lists(it -> it.open(9, 9).id("i" + MARKUP));
    sketch.link("a" + MARKUP, "\u202eeman" + "x".repeat(120));
    try (var host = ExporterHost.start(playing(sketch), LOCAL)) {
      browser.open(pageOf(host));
      browser.await(".finding h2", "p" + MARKUP);
      browser.await(".matrix", "a" + MARKUP, "\ufffdeman");
      browser.review("markup");

      browser.click(".finding td a");
      browser.await("main", "a" + MARKUP + " → p" + MARKUP, "i" + MARKUP, "Throughput");
      browser.click(".subject a");
      browser.await(".labels", "h" + MARKUP);
      browser.type("#search", "i" + MARKUP);
      browser.await("main", "1 transfer with “i" + MARKUP);

      assertThat(browser.run("return document.querySelectorAll('main img').length").getAsInt())
          .isZero();
      assertThat(
              browser
                  .run("try { document.body.innerHTML = '<b>' } catch (e) { return e.name }")
                  .getAsString())
          .isEqualTo("TypeError");
      assertThat(browser.errors()).allMatch(error -> error.contains("TrustedHTML"));
    }
  }

  /** {@code -Dpeers=64} gives each agent more. */
  @Test
  void badNodeAmongAThousandAgentsIsAStripe() throws Exception {
    var sketch = new Sketch();
    var random = new Random(1);
    for (int i = 0; i < 1000; i++) {
      String agent = "agent-" + i;
      sketch.agent(agent).host = "node-" + i / 8;
      for (int peer :
          random.ints(0, 1000).distinct().limit(Integer.getInteger("peers", 12)).toArray()) {
        sketch.link(agent, "agent-" + (peer == i ? 1000 : peer)).takes(peer / 8 == 75 ? 90 : 7, 1);
      }
    }
    try (Exporter serving = PrometheusEndpoint.of(LOCAL).serve(playing(sketch))) {
      browser.open(pageOf(serving));
      browser.await(
          "main", "1,000 agents down", "Worst peers", "agent-600 on node-75", "agent-607");
      browser.await("weir-heatmap", "Point at a cell");
      browser.review("thousand");

      JsonObject dark =
          browser
              .run(
                  """
                  const canvas = document.querySelector("weir-heatmap canvas");
                  const { width, height, data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
                  const dark = [...Array(width * height).keys()].filter(at => data[4 * at + 3] > 0 && data[4 * at + 1] < 100);
                  const across = dark.map(at => at % width / width).sort();
                  const box = canvas.getBoundingClientRect();
                  canvas.dispatchEvent(new MouseEvent("click", { clientX: box.x + dark[0] % width + 2, clientY: box.y + dark[0] / width + 2 }));
                  return { left: across[0], right: across.at(-1), rows: new Set(dark.map(at => Math.floor(at / width))).size / height };
                  """)
              .getAsJsonObject();
      assertThat(dark.get("left").getAsDouble()).isBetween(0.59, 0.61);
      assertThat(dark.get("right").getAsDouble()).isBetween(0.60, 0.62);
      assertThat(dark.get("rows").getAsDouble()).isGreaterThan(0.3);
      browser.await("h1", "→ agent-60");
    }
  }

  @Test
  void tokenIsAskedForAndIsInNoUrl() throws Exception {
    String file = Files.writeString(folder.resolve("token"), "s3cret\n").toString();
    Configuration guarded = LOCAL.with("prometheus.token.file", file);
    try (var host = ExporterHost.start(playing(Sketch.healthy(1, 1)), guarded);
        Child top = web("--token-file", file, metricsOf(host))) {
      for (String page : List.of(pageOf(host), pageOf(top))) {
        browser.open(page + "#view=agents");
        browser.type("#token input", "wrong");
        browser.await("#refused:not([hidden])", "refused that token");
        assertThat(browser.text("body")).doesNotContain("decode-0");
        browser.review("token");

        browser.type("#token input", " s3cret ");
        browser.await("main", "decode-0");
        assertThat(browser.url()).isEqualTo(page + "#view=agents");
        browser.open(page + "/");
        browser.await(".verdict", "2 agents");
      }
    }
  }

  @Test
  void anotherSiteCannotReadItByItsOriginOrByItsOwnName() throws Exception {
    String fetch = "return fetch(arguments[0]).then(it => it.status, error => error.name)";
    try (var host = ExporterHost.start(playing(Sketch.healthy(1, 1)), LOCAL)) {
      String own = metricsOf(host).replace("/metrics", "");
      String rebound = own.replace("127.0.0.1", Browser.OTHER_SITE);
      browser.open(rebound + "/ui");
      browser.await("#status", "may not read this endpoint by that name");

      // This answer has no policy, and so stands for the other site's own page.
      browser.open(rebound + "/-/healthy");
      for (String path : List.of("/ui/now", "/ui/history", "/snapshot", "/metrics")) {
        assertThat(browser.run(fetch, path).getAsString()).isEqualTo("403");
        assertThat(browser.run(fetch, own + path).getAsString()).isEqualTo("TypeError");
      }
      assertThat(browser.errors()).hasSize(4).allMatch(error -> error.contains("CORS"));
    }
  }

  private static Sketch stuckOn(String peer) {
    var sketch = new Sketch();
    sketch.link("decode-0", "prefill-1");
    sketch.link("decode-0", peer).hangs(1, 30);
    return sketch;
  }
}
