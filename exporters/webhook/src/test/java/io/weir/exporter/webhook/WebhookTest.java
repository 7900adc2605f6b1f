package io.weir.exporter.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.sun.net.httpserver.HttpServer;
import io.weir.spi.Exporter;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WebhookTest {
  private static final Labels SOURCE = Labels.of(Labels.HOSTNAME, "gpu-7").with("zone", "a\"b");

  private final List<JsonObject> posts = new CopyOnWriteArrayList<>();
  private Snapshot standing = Snapshot.builder().build();
  private final FakeContext context = new FakeContext(SOURCE, () -> standing);
  private volatile int status = 200;
  private volatile String retryAfter = "0";
  private long now;
  private HttpServer server;
  private String url;
  private Exporter exporter;

  @BeforeEach
  void listen() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    url = "http://127.0.0.1:" + server.getAddress().getPort() + "/services/hunter2";
    server.createContext(
        "/services/hunter2",
        exchange -> {
          String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
          posts.add(JsonParser.parseString(body).getAsJsonObject());
          exchange.getResponseHeaders().add("Location", url);
          exchange.getResponseHeaders().add("Retry-After", retryAfter);
          exchange.sendResponseHeaders(status, -1);
          exchange.close();
        });
    server.start();
    exporter = new WebhookExporter(context, new Webhook(URI.create(url)), () -> now);
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @Test
  void postsTheBeginningAndTheEnd() throws Exception {
    Exporter created = new WebhookProvider().create(context.set("webhook.url", " '" + url + "'\n"));
    created.finding(new FindingChange(stuck("prefill-ü"), true, 1_000_000_000));
    created.finding(new FindingChange(stuck("prefill-ü"), false, 2_000_000_000));
    created.close();

    assertThat(posts).hasSize(2);
    assertThat(posts.get(0))
        .isEqualTo(
            JsonParser.parseString(
                """
                {"text": "STUCK: prefill-ü leaves 2.5 MB unsent. Look at it. Seen by gpu-7.",
                 "mrkdwn": false, "state": "began", "time": "1970-01-01T00:00:01Z",
                 "finding": "stuck", "culprit": "prefill-ü",
                 "evidence": "prefill-ü leaves 2.5 MB unsent.", "advice": "Look at it.",
                 "labels": {"hostname": "gpu-7", "zone": "a\\"b"}}
                """));
    assertThat(field(1, "state")).isEqualTo("ended");
    assertThat(field(1, "text"))
        .isEqualTo("The finding STUCK about prefill-ü has ended. Seen by gpu-7.");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "<!channel>",
        "<@U024BE7LH>",
        "@everyone",
        "#general",
        "<https://example.com|here>",
        "[here](example)",
        "https://10.0.0.1",
        "example.com",
        "mailto:boss",
        "&lt;!here&gt;"
      })
  void nameCanNeitherMentionNorLink(String name) throws Exception {
    exporter.finding(began(name));

    String text = field(0, "text");
    assertThat(text).doesNotContain(name, "<", ">", "://", ".com");
    String shown =
        text.replace("\u200b", "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    assertThat(shown).contains(name);
    assertThat(field(0, "culprit")).isEqualTo(name);
  }

  @Test
  void stormIsTwentyPostsAndThenOneSummaryForEachExport() throws Exception {
    for (int i = 0; i < 500; i++) {
      exporter.finding(began("peer-" + i));
    }
    var leak = new Finding(Kind.LEAK, "a", "", "");
    standing = Snapshot.builder().add(leak, leak).add(stuck("<b>"), stuck("<b>")).build();
    exporter.export(standing);
    exporter.export(standing);

    assertThat(posts).hasSize(21);
    assertThat(field(20, "text"))
        .contains("480 more", "2 standing", "STUCK about &lt;b&gt;, LEAK about a");
    assertThat(context.skippedEvents()).isEqualTo(480);

    now += WebhookExporter.WINDOW_NANOS;
    exporter.finding(began("later"));
    assertThat(field(21, "culprit")).isEqualTo("later");
  }

  @Test
  void summaryOutlivesAnOutageAndIsPostedByTheClose() throws Exception {
    for (int i = 0; i < 21; i++) {
      exporter.finding(began("peer-" + i));
    }
    status = 503;
    assertThatIOException().isThrownBy(() -> exporter.export(standing));
    status = 200;
    exporter.close();

    assertThat(field(21, "text")).contains("1 more", "None stands now.");
  }

  @ParameterizedTest
  @ValueSource(ints = {302, 307, 401, 404, 429, 500})
  void anyAnswerButSuccessIsRefusedAfterOnePost(int answer) {
    status = answer;

    assertThatIOException()
        .isThrownBy(() -> exporter.finding(began("a")))
        .withMessage("The webhook answered HTTP " + answer + ". Check webhook.url.");
    assertThat(posts).hasSize(1);
  }

  @Test
  void nothingIsPostedDuringAPauseThatTheWebhookAskedFor() {
    status = 429;
    retryAfter = "300";
    assertThatIOException().isThrownBy(() -> exporter.finding(began("a")));
    status = 200;

    assertThatIOException()
        .isThrownBy(() -> exporter.finding(began("a")))
        .withMessageContaining("pause");
    assertThat(posts).hasSize(1);
  }

  @Test
  void failureToConnectShowsNoPartOfTheUrl() {
    server.stop(0);

    assertThatIOException()
        .isThrownBy(() -> exporter.finding(began("a")))
        .withMessage(
            "The webhook gave no answer (ConnectException). Check webhook.url and the network.")
        .withNoCause();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "127.0.0.1/hunter2",
        "file:///hunter2",
        "http:///hunter2",
        "http://127.0.0.1:PORT/hunter2",
        "http://127.0.0.1:80800/hunter2",
        "http://127.0.0.1/hunter2 #alerts",
        "<http://127.0.0.1/hunter2>",
        "http://me:hunter2@127.0.0.1/"
      })
  void badUrlIsRefusedAndNotShown(String bad) {
    assertThatThrownBy(() -> new WebhookProvider().create(context.set("webhook.url", bad)))
        .isInstanceOf(SettingException.class)
        .hasMessageContaining("webhook.url")
        .hasMessageNotContaining("hunter2");
  }

  private String field(int post, String name) {
    return posts.get(post).get(name).getAsString();
  }

  private static FindingChange began(String culprit) {
    return new FindingChange(stuck(culprit), true, 0);
  }

  private static Finding stuck(String culprit) {
    return new Finding(Kind.STUCK, culprit, culprit + " leaves 2.5 MB unsent.", "Look at it.");
  }
}
