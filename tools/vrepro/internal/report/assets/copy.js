// The Copy button of a replay command.

async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that is served over plain HTTP has no navigator.clipboard.
    const fill = event => {
      event.clipboardData.setData('text/plain', text);
      event.preventDefault();
    };
    document.addEventListener('copy', fill);
    const copied = document.execCommand('copy');
    document.removeEventListener('copy', fill);
    return copied;
  }
}

async function copyReplay(button) {
  const replay = button.closest('.replay'), command = replay.querySelector('.script') ?? replay.querySelector('code');
  const copied = await copyText(command.textContent);
  if (!copied) {
    replay.querySelector('details').open = true;
    getSelection().selectAllChildren(command);
  }
  button.textContent = copied ? 'Copied' : 'Selected';
  setTimeout(() => { button.textContent = 'Copy'; }, 2000);
}
