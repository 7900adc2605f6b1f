package io.weir.it.deploy;

import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.yaml.snakeyaml.Yaml;

/** A node of a YAML or JSON file. What is missing reads as empty. */
record Document(Object node) {
  static List<Document> read(String file) throws IOException {
    var documents = new ArrayList<Document>();
    for (Object root : new Yaml().loadAll(Files.readString(Project.file(file)))) {
      documents.add(new Document(root));
    }
    return documents;
  }

  static List<Document> rules() throws IOException {
    return read("deploy/prometheus/rules.yml").get(0).list("groups").stream()
        .flatMap(group -> group.list("rules").stream())
        .toList();
  }

  /** Follows keys, such as {@code spec/template}. */
  Document get(String path) {
    Object at = node;
    for (String key : path.split("/", -1)) {
      at = at instanceof Map<?, ?> map ? map.get(key) : null;
    }
    return new Document(at);
  }

  List<Document> list(String path) {
    return get(path).node instanceof List<?> items
        ? items.stream().map(Document::new).toList()
        : List.of();
  }

  String text(String path) {
    return get(path).toString();
  }

  @Override
  public String toString() {
    return node == null ? "" : node.toString();
  }
}
