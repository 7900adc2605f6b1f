package io.weir.page;

import io.weir.wire.http.Response;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * The page's static files, and those of uPlot's WebJar. They hold no data, so all may have them.
 */
final class PageFiles {
  /** Nothing comes from elsewhere or is inline, no text becomes markup, and no site frames it. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
          + " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'; trusted-types 'none'";

  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");

  private static final Map<String, String> UPLOT =
      Map.of("uplot.js", "uPlot.esm.js", "uplot.css", "uPlot.min.css");

  private PageFiles() {}

  static Response answer(String name) {
    String type = TYPES.get(name.replaceFirst("^[a-z]+\\.", ""));
    try (InputStream file = type == null ? null : open(name)) {
      if (file == null) {
        return Response.text("404 Not Found", "The page has no such file. It is at /ui.");
      }
      return Response.of(Response.OK, type + "; charset=utf-8", file.readAllBytes())
          .with("Content-Security-Policy: " + POLICY)
          .with("Cache-Control: no-cache");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static @Nullable InputStream open(String name) throws IOException {
    if (!UPLOT.containsKey(name)) {
      return PageFiles.class.getResourceAsStream("ui/" + name);
    }
    // A WebJar's paths hold its version, which the host's own dependencies may have raised.
    ClassLoader loader = PageFiles.class.getClassLoader();
    var jar = new Properties();
    try (var in =
        loader.getResourceAsStream("META-INF/maven/org.webjars.npm/uplot/pom.properties")) {
      if (in != null) {
        jar.load(in);
      }
    }
    return loader.getResourceAsStream(
        "META-INF/resources/webjars/uplot/%s/dist/%s"
            .formatted(jar.get("version"), UPLOT.get(name)));
  }
}
