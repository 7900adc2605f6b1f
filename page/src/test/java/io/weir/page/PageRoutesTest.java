package io.weir.page;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Sketch;
import io.weir.wire.http.Guard;
import io.weir.wire.http.Pages;
import io.weir.wire.http.Request;
import io.weir.wire.http.Response;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PageRoutesTest {
  private record Healthy(List<Path> histories) implements PageSource {
    @Override
    public PageData now(boolean trusted, boolean isFirst) {
      return PageData.of(Sketch.healthy(1, 1).after(1));
    }
  }

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"/ui, text/html", "/ui/main.js, text/javascript", "/ui/uplot.css, text/css"})
  void fileComesWithItsTypeAndThePolicy(String path, String type) {
    Response response = get(folder, path, "", /* fromLoopback= */ false);

    assertThat(response.status()).isEqualTo(Response.OK);
    assertThat(response.headers())
        .contains("Content-Type: " + type, "default-src 'none'", "frame-ancestors 'none'")
        .doesNotContain("unsafe");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/ui/../PageFiles.class", "/ui/../ui/main.js", "/ui/none.js", "/ui/js"})
  void nothingElseIsServed(String path) {
    assertThat(get(folder, path, "", /* fromLoopback= */ true).status()).startsWith("404");
  }

  @Test
  void historyIsOnlyForATrustedClient() throws IOException {
    assertThat(history(folder, "", /* fromLoopback= */ true)).contains("has seen no agent");
    assertThat(history(folder, "", /* fromLoopback= */ false))
        .contains("only on loopback")
        .doesNotContain("incidents", folder.toString());
  }

  @Test
  void whatCannotBeReadIsAProblemAndNoEmptyList() throws IOException {
    assertThat(history(folder.resolve("gone"), "", /* fromLoopback= */ true))
        .startsWith("{\"problem\":")
        .contains("gone");
    assertThat(history(folder, "incident=1-2", /* fromLoopback= */ true))
        .isEqualTo("{\"problem\":\"The history has no such incident.\"}\n");
  }

  private static String history(Path history, String query, boolean fromLoopback)
      throws IOException {
    return new String(
        get(history, "/ui/history", query, fromLoopback).body().readAllBytes(), UTF_8);
  }

  private static Response get(Path history, String path, String query, boolean fromLoopback) {
    var open = new Guard(null, null);
    return new PageRoutes(open, new Pages(open), new Healthy(List.of(history)))
        .answer(new Request("GET", path, query, Map.of(), fromLoopback));
  }
}
