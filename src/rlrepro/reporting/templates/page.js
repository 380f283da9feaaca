const hidden = new Set();
const drawn = new Set();
const config = { responsive: true, displaylogo: false, showSendToCloud: false };

function draw(element) {
  const { data, layout } = JSON.parse(element.nextElementSibling.textContent);
  if (layout.scene && !document.createElement("canvas").getContext("webgl")) {
    element.textContent = "This figure needs WebGL, which this browser has turned off.";
    element.style.height = "auto";
    return;
  }
  layout.shapes = layout.shapes.filter((shape) => !hidden.has(shape.name));
  Plotly.react(element, data.filter((trace) => !hidden.has(trace.meta)), layout, config);
  drawn.add(element);
}

// A plot is drawn as it comes near the screen, so that the verdict shows at once.
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) {
        observer.unobserve(target);
        draw(target);
      }
    }
  },
  { rootMargin: "600px" },
);
const plots = document.querySelectorAll(".plot");
plots.forEach((element) => observer.observe(element));
addEventListener("beforeprint", () => plots.forEach(draw));

for (const box of document.querySelectorAll("nav input")) {
  box.checked = true;
  box.addEventListener("change", () => {
    box.checked ? hidden.delete(box.value) : hidden.add(box.value);
    drawn.forEach((element) => observer.observe(element));
  });
}

for (const video of document.querySelectorAll("video")) {
  video.addEventListener("error", () => {
    video.replaceWith("This video is not here. The command at the end of the page makes it.");
  });
}
