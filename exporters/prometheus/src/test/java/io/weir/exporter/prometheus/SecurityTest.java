package io.weir.exporter.prometheus;

import static io.weir.exporter.prometheus.Fixtures.port;
import static io.weir.exporter.prometheus.Fixtures.serve;
import static io.weir.exporter.prometheus.Fixtures.settings;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.weir.spi.Exporter;
import io.weir.spi.SettingException;
import io.weir.testing.Logs;
import io.weir.testkit.FakeAgent;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The bind address and the token. */
class SecurityTest {
  private static final String TOKEN_FILE = "prometheus.token.file";
  private static final String ADDRESS = "prometheus.address";

  private final FakeAgent agent = new FakeAgent("a");
  private Path file;

  @BeforeEach
  void writeToken(@TempDir Path folder) throws IOException {
    file = Files.writeString(folder.resolve("the token"), "s3cret");
  }

  @ParameterizedTest
  @CsvSource({"'', '', 0.0.0.0", "y, '', 127.0.0.1", "n, 127.0.0.1, 127.0.0.1", "y, [::1], ::1"})
  void addressFollowsTheSettings(String local, String address, String expected) throws IOException {
    var endpoint = PrometheusEndpoint.of(settings("prometheus.local", local, ADDRESS, address));

    assertThat(endpoint.address()).isEqualTo(InetAddress.getByName(expected));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          other.example:9464     | Accept-Language: en                          | 403
          other.example          | User-Agent: Mozilla/5.0 Gecko/20100101       | 403
          localhost.example      | Accept-Language:                             | 403
          127.0.0.1.example      | Accept-Language: en                          | 403
          other.example:9464     | User-Agent: Prometheus/3.5.0                 | 200
          other.example          | User-Agent: Mozilla/5.0 PowerShell/7.4.1     | 200
          other.example          | Accept-Language: *; Sec-Fetch-Mode: cors     | 200
          10.0.0.5:9464          | Accept-Language: en                          | 200
          [::1]:9464             | Accept-Language: en                          | 200
          node-3:9464            | Accept-Language: en                          | 200
          weir.svc.cluster.local | Accept-Language: en                          | 200
          """)
  void onlyABrowserIsRefusedByANameThatAnotherSiteCouldOwn(String host, String client, int status)
      throws IOException {
    String[] headers = ("Host: " + host + "; " + client).split("; ", -1);
    try (Exporter serving = serve(agent)) {
      for (String path : List.of("/metrics", "/findings", "/transfers", "/snapshot")) {
        Reply reply = Reply.to(port(serving), Reply.head("GET " + path, headers));

        assertThat(reply.status).as(path).isEqualTo(status);
        assertThat(reply.headers)
            .contains("Cross-Origin-Resource-Policy: same-origin")
            .noneMatch(header -> header.startsWith("Access-Control-"));
      }
    }
  }

  @Test
  void browserWithTheTokenMayUseAnyName() throws IOException {
    try (Exporter serving = serve(agent, Security.TOKEN, file)) {
      String[] headers = {
        "Host: node-3.example", "Accept-Language: en", "Authorization: Bearer s3cret"
      };

      assertThat(Reply.get(port(serving), headers).status).isEqualTo(200);
    }
  }

  @Test
  void badAddressIsRefused() {
    assertRefused(ADDRESS, "192.0.2.1").hasMessageContaining("no interface has that address");
    assertRefused(ADDRESS, "[::1]:9090").hasMessageContaining("without a port");
    assertRefused(ADDRESS, "0.0.0.0").hasMessageContainingAll("prometheus.local", "Remove one");
    assertRefused("prometheus.local", "yse").hasMessageContaining("yes or no");
  }

  @ParameterizedTest
  @CsvSource({
    "Authorization: Bearer s3cret, 200",
    "authorization: bearer  s3cret, 200",
    "X-None: 1, 401",
    "Authorization: Bearer, 401",
    "Authorization: Bearer s3cre, 401",
    "Authorization: Bearer s3crets, 401",
    "Authorization: Bearer S3CRET, 401",
    "Authorization: Basic s3cret, 401",
    "Authorization: s3cret, 401"
  })
  void onlyTheTokenOpensTheMetrics(String header, int status) throws IOException {
    try (Exporter serving = serve(agent, TOKEN_FILE, file)) {
      Reply reply = Reply.get(port(serving), header);

      assertThat(reply.status).isEqualTo(status);
      assertThat(reply.text().contains("agent_")).isEqualTo(status == 200);
      assertThat(Reply.to(port(serving), Reply.head("HEAD /metrics", header)).status)
          .isEqualTo(status);
      assertThat(Reply.to(port(serving), Reply.head("GET /-/healthy")).status).isEqualTo(200);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"s3cret\n", "\ufeffs3cret\r\n", "  s3cret \n\n"})
  void tokenFileMayBeUntidy(String text) throws IOException {
    Files.writeString(file, text);
    try (Exporter serving = serve(agent, TOKEN_FILE, file)) {
      assertThat(status(serving, "s3cret")).isEqualTo(200);
      assertThat(status(serving, text.strip())).isEqualTo(200);
    }
  }

  @Test
  void tokenIsNeverAltered() throws IOException {
    try (Logs logs = Logs.capture();
        Exporter serving = serve(agent, TOKEN_FILE, file)) {
      for (String other : List.of("\"s3cret\"", "\u201cs3cret\u201d", "s3cret\u200b")) {
        assertThat(status(serving, other)).isEqualTo(401);
      }

      Files.writeString(file, "\"s3cret\"");
      assertThat(status(serving, "\"s3cret\"")).isEqualTo(200);
      assertThat(status(serving, "s3cret")).isEqualTo(401);
      assertThat(logs.warnings())
          .singleElement()
          .asString()
          .contains("quotes")
          .doesNotContain("s3cret");
    }
  }

  @Test
  void newTokenTakesEffectAndALostOneAdmitsNobody() throws IOException {
    try (Logs logs = Logs.capture();
        Exporter serving = serve(agent, TOKEN_FILE, file)) {
      Files.writeString(file, "n3wer");
      assertThat(status(serving, "s3cret")).isEqualTo(401);
      assertThat(status(serving, "n3wer")).isEqualTo(200);

      Files.writeString(file, "");
      assertThat(status(serving, "\"\"")).isEqualTo(500);
      Files.delete(file);
      assertThat(status(serving, "n3wer")).isEqualTo(500);
      assertThat(Reply.get(port(serving)).status).isEqualTo(401);

      assertThat(logs.warnings()).singleElement().asString().contains(TOKEN_FILE, "is empty");
      assertThat(logs.messages().toString()).doesNotContain("s3cret", "n3wer");
    }
  }

  @Test
  void badTokenFileIsRefused() throws IOException {
    assertRefused(TOKEN_FILE, file.resolveSibling("x")).hasMessageContaining("x\" (prometheus");
    assertRefused(TOKEN_FILE, file.getParent()).hasMessageContaining("not a regular file");
    assertRefused(TOKEN_FILE, Files.writeString(file, " \n")).hasMessageContaining("is empty");
    assertRefused(TOKEN_FILE, Files.writeString(file, "s3cret\nb"))
        .hasMessageContaining("one word");
    assertRefused(TOKEN_FILE, Files.writeString(file, "\ufeffs3cret", UTF_16LE))
        .hasMessageContaining("UTF-8");
    assertRefused(TOKEN_FILE, Files.writeString(file, "\u201cs3cret\u201d"))
        .hasMessageContaining("ASCII");
    assertRefused(TOKEN_FILE, Files.write(file, new byte[5 << 20])).hasMessageContaining("larger");
  }

  @ParameterizedTest
  @ValueSource(strings = {"s3cret", "/s3cret/x=", "s3cret\0"})
  void secretGivenInPlaceOfItsPathIsNotRepeated(String value) {
    assertRefused(TOKEN_FILE, value).hasMessageContaining(TOKEN_FILE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"prometheus.token", "prometheus.tls.cert.file", "prometheus.host"})
  void guessedNameOfAGuardIsRefused(String name) {
    assertRefused(name, "s3cret").hasMessageContainingAll(name, TOKEN_FILE, ADDRESS);
  }

  private AbstractThrowableAssert<?, ?> assertRefused(String name, Object value) {
    assertThat(new PrometheusProvider().unavailableReason(settings(name, value))).isPresent();
    return assertThatThrownBy(() -> PrometheusEndpoint.of(settings(name, value)))
        .isInstanceOf(SettingException.class)
        .hasMessageNotContaining("s3cret");
  }

  private static int status(Exporter serving, String token) throws IOException {
    return Reply.get(port(serving), "Authorization: Bearer " + token).status;
  }
}
