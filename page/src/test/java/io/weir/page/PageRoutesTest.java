package io.weir.page;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.testing.Project;
import io.weir.testing.Sketch;
import io.weir.wire.history.History;
import io.weir.wire.history.Incident;
import io.weir.wire.http.Guard;
import io.weir.wire.http.Pages;
import io.weir.wire.http.Request;
import io.weir.wire.http.Response;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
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

    @Override
    public History past() throws IOException {
      return History.read(histories, Instant.EPOCH);
    }

    @Override
    public boolean showsIds(boolean trusted) {
      return trusted;
    }
  }

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"/ui, text/html", "/ui/main.js, text/javascript", "/ui/uplot.css, text/css"})
  void fileComesWithItsTypeAndThePolicy(String path, String type) {
    Response response = get(folder, path, "", /* isLocal= */ false);

    assertThat(response.status()).isEqualTo(Response.OK);
    assertThat(response.headers())
        .contains("Content-Type: " + type, "default-src 'none'", "frame-ancestors 'none'")
        .doesNotContain("unsafe");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/ui/../PageFiles.class", "/ui/../ui/main.js", "/ui/none.js", "/ui/js"})
  void nothingElseIsServed(String path) {
    assertThat(get(folder, path, "", /* isLocal= */ true).status()).startsWith("404");
  }

  @Test
  void idsInTheHistoryAreOnlyForThoseWhoMaySeeThem() throws IOException {
    Path kept = Project.file("wire/src/test/resources/history-1");
    List<Incident> incidents = new Healthy(List.of(kept)).past().incidents();
    Incident hurt =
        incidents.stream().filter(it -> !it.transfers().isEmpty()).findFirst().orElseThrow();

    for (String query : List.of("", "incident=" + hurt.id())) {
      assertThat(history(kept, query, /* isLocal= */ true)).contains("cmpl-");
      assertThat(history(kept, query, /* isLocal= */ false))
          .contains(hurt.id())
          .doesNotContain("cmpl-");
    }
  }

  @Test
  void emptyHistoryIsNoAllClear() throws IOException {
    assertThat(history(folder, "", /* isLocal= */ true)).contains("has seen no agent");
  }

  @Test
  void whatCannotBeReadIsAProblemAndNoEmptyList() throws IOException {
    assertThat(history(folder.resolve("gone"), "", /* isLocal= */ true))
        .startsWith("{\"problem\":")
        .contains("gone");
    assertThat(history(folder, "incident=1-2", /* isLocal= */ true))
        .isEqualTo("{\"problem\":\"The history has no such incident.\"}\n");
  }

  private static String history(Path history, String query, boolean isLocal) throws IOException {
    return new String(get(history, "/ui/history", query, isLocal).body().readAllBytes(), UTF_8);
  }

  private static Response get(Path history, String path, String query, boolean isLocal) {
    var open = new Guard(null, null);
    return new PageRoutes(open, new Pages(open), new Healthy(List.of(history)))
        .answer(new Request("GET", path, query, Map.of(), isLocal));
  }
}
