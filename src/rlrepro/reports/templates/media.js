// A page may not list its folder, but it can try to load a figure and the videos from there.
const notice = document.querySelector("#alone");
if (notice.dataset.beside) {
  Object.assign(new Image(), { onerror: () => (notice.hidden = false), src: notice.dataset.beside });
}

const videos = [...document.querySelectorAll("video")];
function noteMissing() {
  const tried = videos.filter((video) => video.preload !== "none");
  const none = tried.every((video) => video.error);
  for (const video of videos) video.hidden = none || Boolean(video.error);
  document.querySelector("#no-videos").hidden = !videos.some((video) => video.hidden);
}
videos.forEach((video) => video.addEventListener("error", noteMissing));
if (videos.length) noteMissing();
